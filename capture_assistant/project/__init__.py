"""The project folder: catalogue, capture files, models, import and export."""
