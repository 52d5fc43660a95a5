from tests.play.conftest import salvo  # noqa: F401
