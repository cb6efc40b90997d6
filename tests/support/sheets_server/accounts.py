"""Google's token service: one service account, and one person who signs in."""

import secrets
from functools import cache

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth import jwt

SCOPE = "https://www.googleapis.com/auth/spreadsheets"
ADDRESS = "evals@test-project.iam.gserviceaccount.com"


@cache
def _throwaway_key():
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    public = key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)
    return private.decode(), public.decode()


class Accounts:
    """Set `revoked` to refuse every grant. Any scope but that of spreadsheets is refused."""

    def __init__(self, endpoint):
        self.endpoint = endpoint
        self.revoked = False
        self.access_tokens = set()
        self.refresh_token = secrets.token_hex()
        self.code = secrets.token_hex()

    def service_account(self):
        return {
            "type": "service_account",
            "project_id": "test-project",
            "private_key": _throwaway_key()[0],
            "client_email": ADDRESS,
            "token_uri": f"{self.endpoint}/token",
        }

    def oauth_client(self):
        return {
            "installed": {
                "project_id": "test-project",
                "client_id": "test-client",
                "client_secret": "test-secret",
                "auth_uri": f"{self.endpoint}/auth",
                "token_uri": f"{self.endpoint}/token",
            }
        }

    def grant(self, form):
        if self.revoked or not self._is_valid(form):
            return 400, {"error": "invalid_grant", "error_description": "Invalid grant."}
        token = secrets.token_hex()
        self.access_tokens.add(token)
        reply = {"access_token": token, "expires_in": 3599, "token_type": "Bearer"}
        return 200, reply | ({"refresh_token": self.refresh_token} if "code" in form else {})

    def _is_valid(self, form):
        if "assertion" not in form:
            return form.get("refresh_token") == self.refresh_token or form.get("code") == self.code
        try:
            claims = jwt.decode(form["assertion"], _throwaway_key()[1], clock_skew_in_seconds=60)
        except ValueError:
            return False
        return (claims["iss"], claims["scope"]) == (ADDRESS, SCOPE)
