"""From a site's receivers to the ways to them."""

from collections.abc import Sequence
from urllib.parse import quote

from pydantic_core import to_json

from crowdbaro.config.receivers import PASSWORD
from crowdbaro.config.site import Site
from crowdbaro.core.errors import InputError
from crowdbaro.receivers.routing import Channel, Letter


def channels(site: Site) -> dict[str, Channel]:
    """Raises InputError, with a line for each receiver that is wrong."""
    found, problems = {}, []
    for name in site.receivers:
        try:
            found[name] = _channel(site, name)
        except (InputError, ValueError) as error:
            problems.append(str(site.error(f"receivers.{name}", error)))
    if problems:
        raise InputError("\n".join(problems))
    return found


def _channel(site: Site, name: str) -> Channel:
    # These are slow to import, and most sites use none.
    from crowdbaro.receivers import cap, webhook

    rule = site.receivers[name]
    password = rule.password(site.folder)
    if rule.apprise:
        from crowdbaro.receivers import phones

        service = phones.Phones(rule.apprise.replace(PASSWORD, quote(password or "", safe=":/")), site.name)
        return Channel(service.send, phones.is_worth_a_ring, rule, phones.BUNDLE)
    authority = site.folder / rule.ca_file if rule.ca_file else None
    if authority and not authority.is_file():
        raise ValueError(f"ca_file: there is no file {authority}")
    hook = webhook.Webhook(rule.webhook or rule.cap or "", webhook.signing_key(password or ""), authority)
    if password and len(hook.key or "") < webhook.LEAST_KEY:
        raise ValueError(f"its secret is shorter than {webhook.LEAST_KEY} bytes")

    def as_json(letters: Sequence[Letter]) -> None:
        hook.post(letters[0].event, to_json(letters[0].event), "application/json")

    def as_cap(letters: Sequence[Letter]) -> None:
        hook.post(letters[0].event, cap.cap_message(letters[0], site), "application/cap+xml")

    return Channel(as_cap, cap.is_news, rule) if rule.cap else Channel(as_json, rule=rule)
