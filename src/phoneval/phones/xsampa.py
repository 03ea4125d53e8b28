"""X-SAMPA to IPA."""

import re

_SYMBOLS = r"""
    A ɑ  B β  C ç  D ð  E ɛ  F ɱ  G ɣ  H ɥ  I ɪ  J ɲ  K ɬ  L ʎ  M ɯ  N ŋ  O ɔ  P ʋ  Q ɒ  R ʁ  S ʃ
    T θ  U ʊ  V ʌ  W ʍ  X χ  Y ʏ  Z ʒ  g ɡ  @ ə  { æ  } ʉ  1 ɨ  2 ø  3 ɜ  4 ɾ  5 ɫ  6 ɐ  7 ɤ  8 ɵ
    9 œ  & ɶ  ? ʔ
    B\ ʙ  G\ ɢ  H\ ʜ  I\ ᵻ  J\ ɟ  K\ ɮ  L\ ʟ  M\ ɰ  N\ ɴ  O\ ʘ  R\ ʀ  U\ ᵿ  X\ ħ  h\ ɦ  j\ ʝ  l\ ɺ
    p\ ɸ  r\ ɹ  s\ ɕ  v\ ʋ  x\ ɧ  z\ ʑ  @\ ɘ  3\ ɞ  ?\ ʕ  <\ ʢ  >\ ʡ  !\ ǃ  |\ ǀ  |\|\ ǁ  =\ ǂ
    d` ɖ  l` ɭ  n` ɳ  r` ɽ  r\` ɻ  s` ʂ  t` ʈ  z` ʐ
    b_< ɓ  d_< ɗ  d`_< ᶑ  g_< ɠ  G\_< ʛ  J\_< ʄ  p_< ɓ◌̥  t_< ɗ◌̥  c_< ʄ◌̥  k_< ɠ◌̥  q_< ʛ◌̥
    " ˈ  % ˌ  : ː  :\ ˑ  ' ʲ  ` ˞  ~ ◌̃  = ◌̩  -\ ‿  || ‖  ^ ꜛ  ! ꜜ  <R> ↗  <F> ↘  _ ◌͡
    _" ◌̈  _+ ◌̟  _- ◌̠  _0 ◌̥  _= ◌̩  _> ʼ  _?\ ˤ  _^ ◌̯  _} ◌̚  _~ ◌̃  _A ◌̘  _a ◌̺  _c ◌̜  _d ◌̪
    _e ◌̴  _G ˠ  _h ʰ  _h\ ʱ  _j ʲ  _k ◌̰  _l ˡ  _m ◌̻  _N ◌̼  _n ⁿ  _O ◌̹  _o ◌̞  _q ◌̙  _r ◌̝
    _t ◌̤  _v ◌̬  _w ʷ  _X ◌̆  _x ◌̽  _? ˀ
    _T ˥  _H ˦  _M ˧  _L ˨  _B ˩  _R ˩˥  _/ ˩˥  _F ˥˩  _\ ˥˩  _1 ¹  _2 ²  _3 ³  _4 ⁴  _5 ⁵  _6 ⁶
""".replace("◌", "").split()
_IPA = dict(zip(_SYMBOLS[::2], _SYMBOLS[1::2], strict=True))
_LONGEST_FIRST = re.compile("|".join(map(re.escape, sorted(_IPA, key=len, reverse=True))))
# Retroflexion and implosion change the letter itself, yet are often typed after its other marks.
_LATE_LETTER_CHANGE = re.compile(r"((?::|_[jwh0]){1,4})(`|_<)")


def xsampa_to_ipa(token: str) -> str:
    """Convert one token. What X-SAMPA does not define is left for the IPA reader to report."""
    ordered = _LATE_LETTER_CHANGE.sub(r"\2\1", token)
    return _LONGEST_FIRST.sub(lambda found: _IPA[found[0]], ordered)
