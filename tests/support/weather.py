"""EPW files written for the purpose."""

import pandas as pd

HEADER = """LOCATION,Testville,-,USA,made up,000001,28.0,-82.5,-5.0,6.0
DESIGN CONDITIONS,0
TYPICAL/EXTREME PERIODS,0
GROUND TEMPERATURES,0
HOLIDAYS/DAYLIGHT SAVINGS,No,0,0,0
COMMENTS 1,
COMMENTS 2,
DATA PERIODS,1,1,Data,Sunday,1/1,12/31
"""


def epw(outdoor_c=lambda month, day, hour: 30, year=2001):
    """A sunless year; `hour` is the file's own, from 1 to 24."""
    lines = [
        f"{year},{t.month},{t.day},{t.hour + 1},0,?,{outdoor_c(t.month, t.day, t.hour + 1)},"
        "10,30,101325,0,0,400,0,0,0,0,0,0,0,180,2,5,5,20,77777,9,999999999,10,0.1,0,88,0.2,0,1"
        for t in pd.date_range(f"{year}-01-01", f"{year}-12-31 23:00", freq="h")
    ]
    return HEADER + "\n".join(lines) + "\n"
