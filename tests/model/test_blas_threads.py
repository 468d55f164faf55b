from threadpoolctl import threadpool_info, threadpool_limits

from capture_assistant.core.blas import single_threaded_blas


def numpy_threads():
    return next(each["num_threads"] for each in threadpool_info() if "numpy" in each["filepath"])


def test_the_limit_holds_until_the_last_of_overlapping_users_and_is_then_given_back():
    with threadpool_limits(2, "blas"):
        first, second = single_threaded_blas(), single_threaded_blas()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert numpy_threads() == 1
        second.__exit__(None, None, None)
        assert numpy_threads() == 2
