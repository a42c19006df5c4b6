"""The shared service: a Django project. `startup.setup()` must run before any model is imported."""
