"""Corpora name languages by ISO 639-3; espeak-ng and Whisper prefer two letters."""

_PAIRS = """
afr:af amh:am ara:ar arb:ar arg:an asm:as aze:az azj:az bak:ba bel:be ben:bn bos:bs bul:bg cat:ca
ces:cs chv:cv cmn:zh cym:cy dan:da deu:de ekk:et ell:el eng:en epo:eo est:et eus:eu fas:fa fin:fi
fra:fr gla:gd gle:ga grn:gn guj:gu hat:ht heb:he hin:hi hrv:hr hun:hu hye:hy ido:io ina:ia ind:id
isl:is ita:it jpn:ja kal:kl kan:kn kat:ka kaz:kk kir:ky kmr:ku kor:ko kur:ku lat:la lav:lv lit:lt
ltz:lb lvs:lv mal:ml mar:mr mkd:mk mlt:mt mri:mi msa:ms mya:my nep:ne nld:nl nob:no nor:no npi:ne
ori:or orm:om ory:or pan:pa pes:fa pol:pl por:pt que:qu ron:ro rus:ru sin:si slk:sk slv:sl snd:sd
spa:es sqi:sq srp:sr swa:sw swe:sv swh:sw tam:ta tat:tt tel:te tha:th tsn:tn tuk:tk tur:tr uig:ug
ukr:uk urd:ur uzb:uz uzn:uz vie:vi zho:zh zsm:ms
"""
_TWO_LETTERS = dict(pair.split(":") for pair in _PAIRS.split())


def short_code(language: str) -> str:
    """The two-letter code, for a language that has one and that espeak-ng speaks."""
    code = language.strip().lower().replace("_", "-")
    return _TWO_LETTERS.get(code, code)
