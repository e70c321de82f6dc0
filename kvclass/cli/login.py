"""`kvclass login` and `kvclass logout`"""

import hashlib
import secrets
import time

import click

from kvclass.cli import output, saved_login
from kvclass.cli.options import connect, gateway_options, gateway_url, given_token
from kvclass.errors import Unauthenticated
from kvclass.host.tokens import SESSION_PREFIX

_PATIENCE_SECONDS = 600
_CODE_LENGTH = 6  # The console asks for the start of the key.


@click.command()
@gateway_options
def login() -> None:
    """Sign the command line in as yourself, through a browser on any machine."""
    secret, url = SESSION_PREFIX + secrets.token_urlsafe(32), gateway_url()
    key = hashlib.sha256(secret.encode()).hexdigest()  # The secret itself stays out of the browser.
    client, deadline = connect(token=""), time.monotonic() + _PATIENCE_SECONDS
    client.is_login_confirmed(key)  # Fails before a link is shown, if no gateway answers.
    output.note(f"Open {url}/ui/#/login/{key}")
    output.note(f"and enter the code {key[:_CODE_LENGTH].upper()}")
    while not client.is_login_confirmed(key):
        if time.monotonic() > deadline:
            raise Unauthenticated("nobody confirmed the sign-in within 10 minutes")
        time.sleep(1)
    who = connect(token=secret).whoami()
    saved_login.save(url, secret, who["expires"])
    output.say(f"signed in as {who['name']} until {who['expires']}")
    if given_token():
        output.warn(["a token is set, and counts before this sign-in"])


@click.command()
@gateway_options
def logout() -> None:
    """End the session that `kvclass login` began."""
    if secret := saved_login.secret_for(gateway_url()):
        connect(token=secret).sign_out()
    saved_login.forget(gateway_url())
    output.say("signed out" if secret else "you were not signed in")
