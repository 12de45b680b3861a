# ruff: noqa: RUF001 (ambiguous letters are the subject)

import pytest

from sayso_gate.cards.text import editable, escape, visible
from tests.gate.test_card import COMMAND, card_text


@pytest.mark.parametrize(
    ("text", "posing"),
    [
        ("ana@pаypal.com", "а"),
        ("https://аррӏе.com/login", "арӏе"),
        ("Перейди на аррӏе.com сегодня", "арӏе"),
        ("аррӏе.сом", "арӏе"),
        ("apple.сo", "с"),
        ("paypal.coм", "м"),
        ("paypal.сом/login", "сом"),
        ("vк.com", "к"),
        ("ssh 1О.0.0.1", "О"),
        ("bob@ex.nет", "ет"),
        ("https://т.me/a", "т"),
        ("bob@вк.com", "вк"),
        ("mail.х.com", "х"),
        ("аррӏе", "арӏе"),
        ("ср a b", "ср"),
        ("gοοgle.com", "ο"),
        ("miκrosoft", "κ"),
        ("gitнub", "н"),
        ("gօօgle", "օ"),
        ("ɡoogle.com", "ɡ"),
        ("gıthub.com", "ı"),
        ("paypaⅼ", "ⅼ"),
        ("ᴀpple", "ᴀ"),
        ("ｐａｙｐａｌ.com", "ｐａｙｌ"),
        ("ｒｍ -rf", "ｒｍ"),
        ("𝐚𝐝𝐦𝐢𝐧", "𝐚𝐝𝐦𝐢𝐧"),
        ("pay 𝟓00", "𝟓"),
        ("詳細はgооgle.comへ", "о"),
        ("сбербaнк.рф", "a"),
        ("good.example∕x.evil.example", "∕"),
    ],
)
def test_a_letter_that_passes_for_another_is_marked(text, posing):
    shown = visible(text)
    assert [char for char in posing if escape(char) not in shown] == []
    assert shown.count("⟦") <= sum(text.count(char) for char in posing)


@pytest.mark.parametrize(
    "text",
    [
        "Привет! Я с сестрой и её другом, а у нас всё хорошо: сахар, роса, ура, т.е. ОК.",
        "Москва",
        "Ура! ОК",
        "Обнови README.md и отчёт.pdf в IT-отделе к 5-го, с Python и Docker",
        "иван@почта.рф, https://пример.рф/a",
        "Открой main.py. Это всё. См. main.py.Потом удали.",
        "/home/иван/Документы/план.txt",
        'print("\\nПривет, %sмир")',
        "Καλημέρα, ο κόσμος και το σπίτι είναι εδώ.",
        "α = 0.05, 5 μs, 10 kΩ, 2 kΩ/m, dx/Δt, Δt, 3×4, x², 20 °C, 1º, № 5",
        "Pythonのコードを実行します。ＡＢＣ株式会社、１２３円（税込）",
        "你好，world。한국어 Python을",
        "Grüße aus münchen.de, café, naïve, Đặng Thị Hường, Łódź, Ærø, straße",
        "Işık kapalı mı, açık mı?",
        "שלום עולם, مرحبا بالعالم ١٢٣, नमस्ते १०",
        "it’s a well‑known “quote” — fine",
    ],
)
def test_ordinary_text_is_left_as_it_is(text):
    assert visible(text) == text


@pytest.mark.parametrize(
    ("action", "params", "reason"),
    [
        ("x", {"to": "pаypal.com"}, "r"),
        ("x", {"pаypal": 1}, "r"),
        ("x", {"lines": "one\npаypal.com"}, "r"),
        ("x", {"old_string": "paypal.com", "new_string": "pаypal.com"}, "r"),
        ("cmd", {**COMMAND, "argv": ["curl", "pаypal.com"]}, "r"),
        ("x", {}, "pay pаypal.com"),
    ],
)
async def test_every_part_of_a_card_marks_them(world, action, params, reason):
    assert "p⟦U+0430⟧ypal" in await card_text(world, action, params, reason)


def test_params_for_editing_show_them_too():
    assert "p\\u0430ypal" in editable({"to": "pаypal.com"})
