"""A forgotten password."""

import logging
import threading
import time

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.tokens import default_token_generator as tokens
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from headway.server.accounts import mail, throttle
from headway.server.accounts.forms import NewPasswordForm, ResetForm
from headway.server.accounts.models import User
from headway.server.accounts.views import page, posted

# The answer takes this long whether or not there is an account, and the mail goes out meanwhile.
_ANSWER_SECONDS = 2
_LETTER = """Someone asked to reset the password of your Headway account. To choose a new one, open this within an hour:

{link}

If it was not you, do nothing. Your password stays as it is.
"""


def ask(request: HttpRequest) -> HttpResponse:
    form, wait = ResetForm(posted(request)), 0
    if mail.is_set_up() and form.is_valid() and not (wait := throttle.reset(request)):
        email = form.cleaned_data["email"]
        user = User.objects.filter(email=email, is_active=True).first()
        if not throttle.reset_mail(email) and user and user.has_usable_password():
            threading.Thread(target=_send_link, args=(user,), daemon=True).start()
        time.sleep(_ANSWER_SECONDS)
        return page(request, "reset", is_asked=True)
    return page(request, "reset", wait, form=form, has_mail=mail.is_set_up())


def choose(request: HttpRequest, user_id: int, token: str) -> HttpResponse:
    user = User.objects.filter(pk=user_id, is_active=True).first()
    if user is None or not tokens.check_token(user, token):
        return page(request, "new_password", status=404)
    form = NewPasswordForm(posted(request))
    if not form.is_valid():
        return page(request, "new_password", form=form, email=user.email)
    user.set_password(form.cleaned_data["password"])  # which ends this link, and every session
    user.save(update_fields=["password"])
    throttle.forgive_log_ins(request, user.email)
    auth.login(request, user)
    messages.success(request, "Your password has been changed.")
    return redirect(settings.LOGIN_REDIRECT_URL)


def _send_link(user: User) -> None:
    link = settings.PUBLIC_URL + reverse("accounts:new-password", args=(user.pk, tokens.make_token(user)))
    try:
        mail.send(user.email, "Reset your Headway password", _LETTER.format(link=link))
    except (OSError, ValueError) as error:
        logging.getLogger(__name__).error("a password reset was not mailed: %r", error)
