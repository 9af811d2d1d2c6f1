"""Commands for the page's accounts."""

import secrets
import sys
from getpass import getpass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

from crowdbaro.core.errors import InputError

if TYPE_CHECKING:
    from crowdbaro.store.accounts import Account, Accounts

app = Typer(help="Accounts, which the page needs beyond this machine.", no_args_is_help=True, rich_markup_mode=None)
Name = Annotated[str, Argument(help="The account's name.")]
Folder = Annotated[Path | None, Option("--data-dir", help="The service's data folder.")]
SiteFile = Annotated[Path | None, Option("--site", help="The site file, if its data folder is the usual one.")]


@app.command()
def add(
    name: Name,
    role: Annotated[Literal["viewer", "operator", "admin"], Option(help="Watch; handle alerts too; set up too.")],
    zone: Annotated[
        list[str] | None, Option(help="Makes it a steward's, which sees only this zone. Repeat it.")
    ] = None,
    token: Annotated[bool, Option("--token", help="For a program: print an API token, and set no password.")] = False,
    data_dir: Folder = None,
    site: SiteFile = None,
) -> None:
    """Add an account, or replace one. The password is asked for, or read from standard input."""
    from crowdbaro.config.toml import checked
    from crowdbaro.store.accounts import Account, hashed_password, hashed_token

    accounts, secret = _accounts(data_dir, site), secrets.token_urlsafe(32) if token else _password()
    proof = {"token": hashed_token(secret)} if token else {"password": hashed_password(secret)}
    accounts.put(name, checked({"role": role, "zones": zone or [], **proof}, Account, "the account"))
    print(secret if token else f"Saved {_described(name, accounts.all[name])}")


@app.command()
def remove(name: Name, data_dir: Folder = None, site: SiteFile = None) -> None:
    """Remove an account. Its open screens are signed out."""
    if name not in (accounts := _accounts(data_dir, site)).all:
        raise InputError(f"there is no account '{name}'")
    accounts.put(name, None)


@app.command("list")
def list_(data_dir: Folder = None, site: SiteFile = None) -> None:
    """Show the accounts."""
    for name, account in _accounts(data_dir, site).all.items():
        print(_described(name, account))


def _accounts(data_dir: Path | None, site: Path | None) -> "Accounts":
    from crowdbaro.config.site import Site
    from crowdbaro.store.accounts import Accounts
    from crowdbaro.store.files import data_folder

    if data_dir:
        return Accounts(data_dir)
    if site:
        return Accounts(data_folder(Site.load(site).name))
    raise InputError("say whose accounts, with --site or --data-dir")


def _password() -> str:
    from crowdbaro.store.accounts import PASSWORD_LENGTHS

    password = getpass("Password: ") if sys.stdin.isatty() else sys.stdin.readline(1000).rstrip("\r\n")
    if not PASSWORD_LENGTHS[0] <= len(password) <= PASSWORD_LENGTHS[1]:
        raise InputError("a password has {} to {} characters".format(*PASSWORD_LENGTHS))
    if sys.stdin.isatty() and getpass("Again: ") != password:
        raise InputError("the two differ")
    return password


def _described(name: str, account: "Account") -> str:
    zones = f" of {', '.join(account.zones)}" * bool(account.zones)
    return f"{name}: {account.role}{zones}, with a {'token' if account.token else 'password'}"
