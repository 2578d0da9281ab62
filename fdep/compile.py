"""`python -m fdep.compile` fills the cache of compiled code, so that no later start waits for it."""

from alarmcast import forecaster
from miner import products


def compile_all() -> None:
    forecaster.compile_now()
    products.compile_now()


if __name__ == "__main__":
    compile_all()
