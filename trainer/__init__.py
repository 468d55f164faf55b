"""The trainer: a program without a window. Project in, model out. Its only public interface is its command."""
