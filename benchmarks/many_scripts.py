"""Made-up texts in several scripts, of uneven length."""

import random

WORDS = [
    "the river bends past an old mill where children wait for summer rain".split(),
    "le train du matin arrive près de la forêt où les élèves déjeunent".split(),
    "старый мост стоит над рекой и ветер несёт жёлтые листья домой".split(),
    "το μικρό καράβι φεύγει νωρίς από το λιμάνι με ήλιο".split(),
    "القطار يصل صباحا إلى المدينة والأطفال يلعبون قرب النهر".split(),
    "सुबह की गाड़ी नदी के पास पुराने शहर पहुँचती है".split(),
    "早上 火车 经过 河边 孩子 等待 夏天 的 雨 🙂".split(),
]


def texts(count: int) -> list[str]:
    rng = random.Random(21)
    lengths = (min(int(rng.lognormvariate(2.3, 0.7)), 100) for _ in range(count))
    return [" ".join(rng.choices(rng.choice(WORDS), k=length)) for length in lengths]
