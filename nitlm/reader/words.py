"""Words in a header that say what its column is, in the languages that exports come in."""

import re


def _starting(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{pattern})", re.IGNORECASE)


_ENDS = r"(?![a-z])"
COOLING = re.compile(r"cool|chill|chw|kälte|冷", re.IGNORECASE)
IMPORT = _starting(r"import|offtake|afname|bezug|delivered|purchased|from grid|e\d$|1\.8\.\d")
EXPORT = _starting(r"export|injecti|einspeis|feed.?in|received|to grid|b\d$|2\.8\.\d")
GENERATION = _starting(
    rf"generat|solar|pv{_ENDS}|photovolt|produced|yield|erzeug|発電"
    r"|production(?! (?!energy|power|kw|wh)[a-z])"
)
WHOLE = _starting(rf"(?:mains?|total|building|facility){_ENDS}|consum|usage|verbrauch|消費")
VAGUE = _starting(r"power|load|demand|meter|value|net|grid|energy|leistung|potencia|puissance")
PART = _starting(
    r"server|hvac|ahu|chill|fan|pump|light|plug|elevator|lift|kitchen|heat|cool|ev_|floor|room"
    r"|self|direct|batter"
)
TARIFF = _starting(
    rf"day|night|dag|nacht|tag|peak|shoulder|tarif|summer|winter|(?:ht|nt|t\d){_ENDS}"
)
NO_ELECTRICITY = _starting(
    r"gas(?![tk])|(?:erd|natural)gas|gaz|steam|propane|fuel.?oil|district.?heat"
)
NO_READING = _starting(
    rf"(?:id|no|nr|number|account|mpan|mprn?|interval|duration|row|days|cost|price|charge){_ENDS}"
)
INDOORS = _starting(r"dew|wet|zone|room|indoor|inside|supply|return|water|set|soil|max|min")
REGISTER = _starting(rf"read(?:ing)?{_ENDS}|register|index|\w*stand{_ENDS}|cumul|totali[sz]er")
COUNTER = _starting(r"daily|today|monthly|running|to date|lifetime")
AMOUNT = _starting(r"usage|used|consum|verbrauch|daily|monthly|使用")
PEAK = _starting(r"peak|max|demand|spitze")
