from django.core.management import call_command


def test_the_migrations_match_the_models():
    call_command("makemigrations", "--check", "--dry-run", verbosity=0)


def test_serve_answers_its_health_check(service, web):
    assert service.is_up()
    assert web.get("/healthz").json() == {"ok": True}
