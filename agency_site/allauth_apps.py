"""django-allauth's two apps, which its OpenID Connect client can't be imported without.

Agency has its own users, pages and table of identities. So these apps get no tables, and the database and its backups
are the same with single sign-on as without.
"""

from django.apps import AppConfig


class _WithoutModels(AppConfig):
    def import_models(self) -> None:
        self.models = {}


class Account(_WithoutModels):
    name = "allauth.account"


class SocialAccount(_WithoutModels):
    name = "allauth.socialaccount"
