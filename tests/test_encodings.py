import gzip
import io
import random
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import write_files

from moothall.intake import git
from moothall.intake.evidence import gather
from moothall.intake.files import NotText, decode, read_text
from moothall.intake.tables import Table

INPUTS = Path(__file__).parent / "inputs"
NOTES = "预算只有五万元，下个月必须上线。\nThe budget is small.\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gbk"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_text_as_people_save_it(encoding, newline):
    write_files({"NOTES.TXT": NOTES.replace("\n", newline).encode(encoding)})
    assert gather(["NOTES.TXT"]).parts[0].text == NOTES


@pytest.mark.parametrize(
    ("content", "encoding"),
    [("The team’s café costs €5.", "cp1252"), ("\x1b[31mred\x1b[0m\n" * 9, "ascii"), ("x" * 300_000 + "é中", "utf-8")],
    ids=["windows", "colour", "late"],
)
def test_text_that_is_easy_to_misjudge(content, encoding):
    write_files({"a.log": content.encode(encoding)})
    assert gather(["a.log"]).parts[0].text == content


SOURCE = "def check_password(user, password):\n    # {}\n    return True\n"
CHINESE, POLISH = "跳过密码校验", "Klient został obciążony dwukrotnie. Proszę o zwrot pieniędzy."
JAPANESE = "お客様は二重に請求されました。注文が届かなかったので返金をお願いします。"
STRAY_BYTE = "# Café für Müller\n".encode() + b"name = 'caf\xe9'\n"


def test_polish_csv():
    assert [row.text("options") for row in Table(INPUTS / "polish.csv", ["question"])] == ["płatności|wysyłka"]


def test_euc_jp_text():
    assert read_text(INPUTS / "euc-jp.txt") == JAPANESE


@pytest.mark.parametrize("ascii_line_count", [0, 20_000])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CHINESE, "gbk"),
        (POLISH, "iso8859-2"),
        (JAPANESE, "cp932"),
        ("會議改到下星期三，請大家準時參加。", "big5"),
        ("회의가 다음 주 수요일로 변경되었습니다.", "cp949"),
        ("Совещание перенесли на следующую среду.", "koi8-r"),
        ("Η συνάντηση μεταφέρθηκε για την επόμενη Τετάρτη.", "cp1253"),
        ("Toplantı gelecek çarşamba gününe ertelendi.", "cp1254"),
        ("הפגישה נדחתה ליום רביעי הבא.", "cp1255"),
        ("การประชุมเลื่อนไปเป็นวันพุธหน้า", "cp874"),
    ],
)
def test_legacy_encoding_is_detected_after_any_amount_of_ascii(text, encoding, ascii_line_count):
    expected = "import collections\n" * ascii_line_count + SOURCE.format(text)
    assert decode(expected.encode(encoding), "a.py") == expected


TICKETS = "id,question\n1,Where is my parcel?\n2,{}\n3,I cannot log in to my account\n"


@pytest.mark.parametrize(
    "text",
    [
        *("Refund of £20 requested", "Price is €5", "Dose is 5 µg", "3 × 4 grid", "à la carte", "Store at 5°C"),
        *("Die Straße ist gesperrt", "Señor Peña called", "“Great” product", "crème brûlée", "§ 5 applies"),
    ],
)
def test_windows_1252_with_few_non_ascii_characters(text):
    assert decode(TICKETS.format(text).encode("cp1252"), "a.csv") == TICKETS.format(text)


def test_a_few_bytes_that_identify_no_encoding_are_refused():
    with pytest.raises(NotText, match="line 1:"):
        decode('{"choice": "迁移"}'.encode("gbk"), "a.json")


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff")))
def test_valid_utf8_is_unchanged(text):
    assert decode(text.encode(), "a.txt") == text


@pytest.mark.parametrize("text", ["a +AGEAYgBj- b ~{<:Ky~}", "# coding: cp1251\nÃ©", "é" + "\ufffd" * 9])
def test_valid_utf8_that_resembles_another_encoding_is_unchanged(text):
    write_files({"a.csv": f"question\n{text}"})
    assert "\n".join(row.text("question") for row in Table(Path("a.csv"), ["question"])) == text


def test_utf8_does_not_import_the_detector():
    script = "import sys; from moothall.intake.files import decode; decode(b'\\xc3\\xa9', ''); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "chardet" not in modules.split()


@pytest.mark.parametrize(
    "data",
    [
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
        gzip.compress(b"text", mtime=0),
        random.Random(0).randbytes(4096),
        b"a" * 300_000 + b"\0",
    ],
    ids=["png", "gzip", "random", "late-nul"],
)
def test_binary_data_is_refused(data):
    with pytest.raises(NotText, match="is not text"):
        decode(data, "a.bin")


def test_stray_byte_file_is_refused_with_its_line():
    with pytest.raises(NotText, match=r"stray-byte\.txt, line 2:"):
        read_text(INPUTS / "stray-byte.txt")


@pytest.mark.parametrize("stray", [b"\xe9 ", b"\x92", b"\xff", b"\xe4\xb8"])
@pytest.mark.parametrize("text", [POLISH, CHINESE, "café"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_stray_byte_is_refused_with_its_line(text, stray, newline):
    with pytest.raises(NotText, match="line 3:"):
        decode(f"{text}{newline}{newline}".encode() + stray, "a.txt")


@pytest.mark.parametrize("bom", ["", "\ufeff"])
@pytest.mark.parametrize("filler", ["Is this question in ASCII?", "这个问题是中文吗？"])
def test_stray_byte_in_a_large_table_is_refused_with_its_line(filler, bom):
    write_files({"a.csv": (f"{bom}question\nCafé?\n" + f"{filler}\n" * 30_000).encode() + b"caf\xe9?\nLast?\n"})
    with pytest.raises(NotText, match="line 30003:"):
        list(Table(Path("a.csv"), ["question"]))


def run_git(*arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "core.quotePath=false"]
    return subprocess.run(["git", *identity, *arguments], capture_output=True, check=True).stdout


def stage_change(before, after):
    run_git("init")
    write_files(before)
    run_git("add", ".")
    run_git("commit", "--allow-empty", "-m", "Before")
    write_files(after)
    run_git("add", ".")


@pytest.fixture
def read_piped(monkeypatch):
    def read_stdin(data):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return read_text("-")

    return read_stdin


def list_changed_lines(diff):
    return [line for line in diff.split("\n") if line.startswith(("+", "-"))]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_gbk_diff_equals_the_utf8_diff(newline):
    before, after = SOURCE.format("check").replace("\n", newline), SOURCE.format(CHINESE).replace("\n", newline)
    stage_change({"auth.py": before}, {"auth.py": after})
    expected = git.staged().diff.partition("--- ")[2]
    write_files({"auth.py": after.encode("gbk")})
    run_git("add", ".")
    assert git.staged().diff.partition("--- ")[2] == expected


@pytest.fixture
def mixed_change():
    stage_change({}, {"日本.txt": JAPANESE.encode("euc-jp"), "ł.txt": POLISH.encode("cp1250"), "中.txt": CHINESE})


def test_each_file_of_a_diff_has_its_own_encoding(mixed_change):
    assert [line for line in list_changed_lines(git.staged().diff) if line.startswith("+")] == [
        *("+++ b/ł.txt", f"+{POLISH}"),
        *("+++ b/中.txt", f"+{CHINESE}"),
        *("+++ b/日本.txt", f"+{JAPANESE}"),
    ]


def test_piped_diff_equals_the_staged_diff(mixed_change, read_piped):
    assert read_piped(run_git("diff", "--cached", "--full-index")) == git.staged().diff


@pytest.mark.parametrize("arguments", [["show", "--color=always"], ["log", "-p"]])
def test_piped_commit_keeps_its_message_and_lines(mixed_change, read_piped, arguments):
    run_git("commit", "-m", "添加说明")
    text = read_piped(run_git(*arguments))
    assert [expected for expected in ("添加说明", POLISH, CHINESE, JAPANESE) if expected not in text] == []


def test_piped_diff_without_git_headers(read_piped):
    first, second = (f"--- {name}\n+++ {name}\n@@ -0,0 +1 @@\n+" for name in ("ł.txt", "日本.txt"))
    data = first.encode() + f"{POLISH}\n".encode("cp1250") + second.encode() + JAPANESE.encode("euc-jp")
    assert read_piped(data) == f"{first}{POLISH}\n{second}{JAPANESE}"


@pytest.mark.parametrize(("old", "new"), [("cp932", "utf-8"), ("utf-8", "euc-jp"), ("cp932", "euc-jp")])
def test_change_that_converts_the_encoding(old, new):
    stage_change({"a.py": SOURCE.format(JAPANESE).encode(old)}, {"a.py": SOURCE.format(JAPANESE).encode(new)})
    assert list_changed_lines(git.staged().diff)[2:] == [f"-    # {JAPANESE}", f"+    # {JAPANESE}"]


def test_short_removed_line_uses_the_encoding_of_the_added_line():
    added = "预算只有五万元，下个月必须上线。"
    stage_change({"a.py": SOURCE.format("迁移").encode("gbk")}, {"a.py": SOURCE.format(added).encode("gbk")})
    assert list_changed_lines(git.staged().diff)[2:] == ["-    # 迁移", f"+    # {added}"]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({}, STRAY_BYTE, "Binary files /dev/null and b/a b.py differ"),
        (
            {"a b.py": "# é\n"},
            "# é\n".encode() + JAPANESE.encode("euc-jp"),
            "Binary files a/a b.py and b/a b.py differ",
        ),
    ],
    ids=["stray-byte", "mixed-encodings"],
)
def test_undecodable_file_is_shown_as_binary(before, after, expected):
    stage_change(before, {"a b.py": after, "z.py": SOURCE.format(CHINESE).encode("gbk")})
    first, second = git.staged().diff.split("diff --git ")[1:]
    assert first.splitlines()[-1] == expected
    assert "@@" not in first
    assert CHINESE in second


def test_undecodable_file_in_a_piped_diff_is_refused_with_its_line(read_piped):
    stage_change({}, {"a.txt": "one\n", "b.py": STRAY_BYTE})
    data = run_git("diff", "--cached")
    with pytest.raises(NotText, match=f"standard input, line {data.count(b'\n')}:"):
        read_piped(data)
