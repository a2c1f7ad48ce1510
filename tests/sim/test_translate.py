"""The rewriting of launches and kernel attributes, on listed and on random text."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ascend_ops._build.host import BuildError
from ascend_ops._build.translate import place, translate

# Each is a list of tokens, between which any space may stand.
BEFORE = ["", "if ( x )", "else", "do", "return", "case 1 :", "( void )", "f ( ) ,", "a < b ?", "}"]
CALLEES = [
    *("k", ":: a :: b :: k", "k < A < B < 1 > > , 2 >", "a < 1 > :: template k < T >"),
    *("( * pointer )", "table [ i > j ]", "a . b -> k", "pick ( 1 , x < 2 )", "( * p ) . k"),
    *("k < 1 << 4 >", "k < ( N > 2 ) , M <= 3 >", "k < '>' , 1'000 >", "k < S { } . n >"),
]
CONFIGURATIONS = ["8", "n >> 1 , nullptr , s", "f < g < int > > ( ) , 0", "size < a < b > >"]
LOOK_ALIKES = [
    'puts("k<<<1>>>(); __global__");',
    'auto s = R"x(\n" k<<<1>>>()\n)x";',
    "char c = '\"'; int n = 1'000; puts(\"<<<\");",
    'auto c = u8\'"\'; puts("<<<"); switch (c) { case\'"\': puts("<<<"); }',
    "friend S& operator<<<T>(S&, const X<T>&);",
    "\n#pragma note k<<<1>>>()\n",
]
SPACES = ["", "", " ", "\n", "\t\n ", '\n# 40 "a <<<.h" 3 4\n']
SOUP = [
    *("<<<", ">>>", "k", "::", "->", "__global__", "__mix__", "__schedmode__", "template", "1'0"),
    *("KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY)", "if constexpr (g_coreType", 'R"(', "\xe9"),
    *"<>()[]{};,.'\"\\#\n ",
]


@pytest.fixture
def many(request):
    return settings(max_examples=10 * request.config.getoption("--examples"))


def squeezed(code):
    return re.sub(r"\n#.*|\s", "", code)


def last_place(text):
    return place(text, text.rindex("END"))


def test_random_launches_keep_their_parts_and_lines(many):
    @many
    @given(st.randoms(use_true_random=True))
    def check(random):
        before, callee = random.choice(BEFORE), random.choice(CALLEES)
        configuration = random.choice(CONFIGURATIONS)
        text = random.choice(LOOK_ALIKES)
        tokens = f"""__global__ __mix__ ( 1 , 2 ) void k ( ) {{ }}
            {before} {callee} <<< {configuration} >>> ( a ) ; END"""
        for token in tokens.split():
            would_join = re.fullmatch(r"\w\w|::", text[-1] + token[0])
            text += random.choice(SPACES) + " " * bool(would_join) + token
        translated = translate(text)
        expected = f"""{before} ::ascend_sim::Launcher([=](auto... arguments_) {{
            {callee}(arguments_...); }}, ::ascend_sim::Site(), {configuration})(a); END"""
        assert squeezed(translated).endswith(squeezed(expected))
        assert ":::" not in translated
        assert last_place(translated) == last_place(text)

    check()


def test_random_text_is_translated_or_refused(many):
    @many
    @given(st.lists(st.sampled_from(SOUP), max_size=30))
    def check(tokens):
        text = "".join(tokens) + " END"
        try:
            translated = translate(text)
        except BuildError as error:
            assert re.match(r"source:\d+: error: ", str(error))
        else:
            assert last_place(translated) == last_place(text)

    check()


@pytest.mark.parametrize("code", LOOK_ALIKES)
def test_text_that_only_looks_like_a_launch(code):
    assert translate(code) == code


@pytest.mark.parametrize(
    ("body", "cores"),
    [
        ("VECIN", "0, 0, false"),
        ("Mmad();", "1, 0, false"),
        ("Mmad(); VECIN", "1, 2, true"),
        ("Mmad(); SyncAll();", "1, 0, true"),
    ],
)
def test_the_kind_of_a_files_only_kernel_is_inferred(body, cores):
    headers = '# 1 "csrc/sim/include/a.h"\nMmad VECIN\n# 1 "main.asc"\n'
    assert cores in translate(f"{headers}__global__ void k() {{ {body} }}")
