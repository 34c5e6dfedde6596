"""What a user can say about a file, where its contents leave a doubt."""

from typing import Literal

from pydantic import Field

from nitlm.study.fields import Settings, TimeZone


class ReadOptions(Settings):
    """Each is also an option of `nitlm import`. None is needed where the file is clear."""

    columns: tuple[str, ...] = Field((), description="`HEADER=SERIES[:UNIT]` for each column.")
    time_columns: tuple[str, ...] = Field((), description="The date and time columns' headers.")
    dates: Literal["dmy", "mdy", "ymd"] | None = Field(None, description="The order in a date.")
    stamps: Literal["start", "end"] | None = Field(
        None, description="Which end of its interval a time labels."
    )
    file_timezone: TimeZone | None = Field(
        None, description="The file's clock, if it is not the site's."
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    cumulative: bool | None = Field(None, description="Whether energy columns are registers.")
    events: bool | None = Field(
        None, description="Whether each value holds until the next, however long that is."
    )
    total_from_parts: bool | None = Field(
        None, description="Make `electricity_kw` by adding up the file's parts."
    )
    sheet: str | None = Field(None, description="A workbook's sheet, or a file inside a zip.")
    encoding: str | None = Field(None, description="Such as `gbk`, if headers come out garbled.")

    @property
    def given(self) -> dict[str, object]:
        return self.model_dump(
            mode="json", exclude_defaults=True, include=set(ReadOptions.model_fields)
        )
