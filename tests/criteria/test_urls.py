import pytest

from operator_evals.criteria.urls import urls_in

URL = "https://example.com/a"


@pytest.mark.parametrize(
    "around",
    [
        "See {}.",
        "({}), or",
        '[Tickets]({} "title")',
        "[{}]",
        "<{}>",
        '<a href="{}">',
        "<a href='{}'>here</a>",
        "**{}**!",
        "_{}_",
        "`{}`",
        "“{}”",
        "{}[1]",
        "{}—soon",
        "{}🎉",
        "詳細は{}をご覧ください。",
        "|{}|",
        "[https://label.example]({})",
    ],
)
def test_an_address_is_parted_from_what_surrounds_it(around):
    assert urls_in(around.format(URL)) == [URL]


@pytest.mark.parametrize(
    "url",
    [
        "https://example.com/wiki/Jazz_(music)",
        "https://example.com/wiki/Raymond_III,_Count",
        "https://example.com/l'été/東京",
        "https://example.com/?ids[]=1&a[b][c]=2#top",
        "https://example.com/watch?v=ab_",
        "HTTP://[2001:db8::1]:8080/",
    ],
)
def test_an_address_keeps_its_own_punctuation(url):
    assert urls_in(f"[Here]({url}), or {url}.") == [url]


def test_addresses_come_once_each_and_in_order():
    text = f"[b]({URL}/b),[a]({URL}) {URL}/b,{URL}?x=1&amp;y=2"
    assert urls_in(text) == [f"{URL}/b", URL, f"{URL}?x=1&y=2"]


def test_a_scheme_alone_is_no_address():
    assert urls_in("Start with https:// or https://..., not ftp://example.com") == []
