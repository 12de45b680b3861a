from tests.door.scene import scene, shared  # noqa: F401
