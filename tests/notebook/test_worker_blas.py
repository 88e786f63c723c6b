"""The panel solves on the cell's thread and then on its worker, and both must hold BLAS to one thread."""

from concurrent.futures import ThreadPoolExecutor

from hsic_widgets._work import _controller, job


def blas_threads():
    return [one["num_threads"] for one in _controller().info() if one["user_api"] == "blas"]


def test_a_job_limits_blas_on_any_thread_and_the_last_to_end_restores_it():
    before = blas_threads()
    with job(1, False):
        pass
    with ThreadPoolExecutor(1) as worker:
        theirs = job(1, False)
        worker.submit(theirs.__enter__).result()
        alone = blas_threads()
        with job(1, False):
            worker.submit(theirs.__exit__, None, None, None).result()
            overlapping = blas_threads()
        assert set(alone) == set(overlapping) == {1}
        assert blas_threads() == before
