import datetime as dt

import numpy as np
import pytest
import xlsxwriter

from tests.io import books
from tftm import UserError, read_corpus
from tftm.counting.date_cells import date_text, readings
from tftm.counting.dates import looks_like_dates, read_periods

MAY_3 = dt.date(2022, 5, 3)


def periods(values, period="month", day_first=None):
    names, places = read_periods(values, period, day_first)
    return [[*names, None][place] for place in places]


def refusal(*arguments, **options):
    with pytest.raises(UserError) as caught:
        periods(*arguments, **options)
    return str(caught.value)


@pytest.mark.parametrize(
    "value",
    [
        "2022-05-03", " 2022-5-3 ", "2022/05/03", "2022.05.03", "'2022-05-03", "2022. 05. 03.",
        "2022-05-03T23:30:00-08:00", "2022-05-03T00:10:00.123Z", "2022-05-03 10:00:00+0100",
        "2022-05-03 10:00:00 UTC", "2022-05-03 10:00:00.123456+01", "2022-05-03T10",
        "2022-05-03 10:00:00 +0200 CEST", "2022-05-03T10:00+02:00[Europe/Paris]", "2022-05-03Z",
        "20220503", 20220503, 20220503.0, "20220503.0", "20220503T101500Z", "20220503101500",
        "3 May 2022", "3rd May 2022", "3rd of May, 2022", "May 3, 2022", "MAY 3 2022", "03-May-22",
        "03MAY2022", "03MAY2022:10:15:00", "03/May/2022", "2022-May-03", "3 May 22", "May 3, 22",
        "Tuesday, May 3, 2022 at 5:30 p.m.", "Tue, 03 May 2022 23:00:00 -0700", "3 May 2022 5pm",
        "Tue May 03 10:00:00 +0000 2022", "Tue May  3 10:00:00 EST 2022", "10:15 3 May 2022",
        "Tue May 03 2022 10:00:00 GMT+0100 (British Summer Time)", "2022年5月3日",
        44684, "44684.75", "44684,75", 1651572000, 1651572000000,
        MAY_3, dt.datetime(2022, 5, 3, 23, 59, tzinfo=dt.timezone(dt.timedelta(hours=-8))),
        np.datetime64("2022-05-03T10:00:00.000000001"), np.datetime64("2022-05-03"),
    ],
    ids=repr,
)  # fmt: skip
def test_a_day_as_people_save_it(value):
    assert readings(date_text(value))[:2] == ((MAY_3, MAY_3),) * 2


@pytest.mark.parametrize(
    "value", ["31/12/2022", "12/31/22", "31.12.2022 14.30", "31-12-22 9:05 PM", "Sat 31/12/2022"]
)
def test_a_date_that_has_only_one_order(value):
    assert periods([value], "week") == ["2022-W52"]


@pytest.mark.parametrize(
    "value",
    ["soon", "3 May", "22-May", "May 22", "May", "Tuesday", "10:30", "3/5", 7, True, "2022.1",
     "31/02/2022", "13/13/2022", "2022-13", "2022-Q5", "2022-W54", "3-5 May 2022", "May 2022 x",
     "3 May 202", "1/5/2022 - 9/5/2022", "9" * 500, "May " * 500, "May 99999999999999"],
    ids=lambda value: repr(value)[:20],
)  # fmt: skip
def test_what_is_no_date_is_named_and_never_completed(value):
    message = refusal(["2022-05-03", value])
    assert repr(str(value))[:20] in message and "record 2" in message


def test_missing_dates_have_no_period():
    missing = [None, np.nan, "", " ", "N/A", "NULL", "-", "0000-00-00", "00:00:00", "00/01/1900"]
    assert periods([*missing, np.datetime64("NaT", "D"), MAY_3]) == [None] * 11 + ["2022-05"]
    assert "every date is blank" in refusal(missing)


def test_pandas_timestamps():
    pandas = pytest.importorskip("pandas")
    column = pandas.Series(["2022-05-31 23:30", None], dtype="datetime64[ns]")
    for values in (column, column.to_numpy(), column.dt.tz_localize("US/Pacific"),
                   column.dt.to_period("M"), column.dt.date, column.astype("string")):  # fmt: skip
        assert periods(values) == ["2022-05", None]


def test_periods_have_no_gaps_and_weeks_take_the_iso_year():
    dates = ["2021-01-04", "2020-12-27", "2021-01-03"]
    assert periods(dates, "week") == ["2021-W01", "2020-W52", "2020-W53"]
    assert periods(["2024-12-30"], "week") == ["2025-W01"]
    assert read_periods(["2022-02-01", "2021-11-30"], "month").names == [
        "2021-11", "2021-12", "2022-01", "2022-02"
    ]  # fmt: skip
    assert periods(dates, "quarter") == ["2021-Q1", "2020-Q4", "2021-Q1"]
    assert periods(dates, "year") == ["2021", "2020", "2021"]


def test_a_vague_date_serves_for_periods_that_hold_it():
    months = ["2022-05", "05/2022", "May 2022", "May-22", "202205", "2022-W20"]
    assert set(periods(months)) == {"2022-05"}
    assert set(periods([*months, "2022-Q2", "Q2 2022"], "quarter")) == {"2022-Q2"}
    assert periods([2021, "2022", 2022.0], "year") == ["2021", "2022", "2022"]
    assert "cannot tell the month of '2022'" in refusal(["2022-05", "2022"])
    assert "cannot tell the week of '2022-05'" in refusal(["2022-05"], "week")


def test_the_column_tells_its_order():
    assert periods(["03/05/2022", "2022-03-05", "31/05/2022"]) == ["2022-05", "2022-03", "2022-05"]
    assert periods(["03/05/2022", "5/31/22"]) == ["2022-03", "2022-05"]


def test_the_order_is_asked_for_only_if_it_matters():
    dates = ["03/05/2022", "01/02/2022"]
    assert "'03/05/2022'" in refusal(dates) and "--day_first" in refusal(dates)
    assert periods(dates, "year") == ["2022", "2022"]
    assert periods(["05/05/2022"]) == ["2022-05"]
    assert periods(dates, day_first=True) == ["2022-05", "2022-02"]
    assert periods(dates, day_first=False) == ["2022-03", "2022-01"]
    assert "'31/05/2022' cannot have the month" in refusal([*dates, "31/05/2022"], day_first=False)


def test_a_column_in_both_orders(caplog):
    dates = ["31/05/2022", "5/30/2022", "03/05/2022"]
    assert all(repr(each) in refusal(dates) for each in dates)
    assert periods(dates, day_first=True) == ["2022-05"] * 3
    assert "'03/05/2022' may be in the wrong period" in caplog.text
    assert periods(dates[:2]) == ["2022-05"] * 2


def test_short_years():
    assert periods(["31/12/49"]) + periods(["31 Dec 50"]) == ["2049-12", "1950-12"]
    year_first = [f"22/05/{day:02}" for day in range(1, 29)]
    assert "may have the year first" in refusal(year_first)
    assert "may have the year first" in refusal([*year_first, "22/05/22", "2022-05-01"])
    assert set(periods([f"{day:02}/05/22" for day in range(1, 29)])) == {"2022-05"}


def test_days_and_months_that_a_spreadsheet_swapped_are_noticed(caplog):
    left = [f"{day}/05/2022" for day in range(13, 29)]
    periods(left + [dt.date(2022, 5, day) for day in range(1, 29)])
    assert not caplog.text
    periods(left + [dt.date(2022, day, 5) for day in range(1, 13)])
    assert "swapped" in caplog.text


@pytest.mark.parametrize(
    "strays", [["2202-05-03"], ["2012-05-03", "9999-12-31"], ["1900-01-01"] * 90], ids=len
)
def test_stray_years_count_as_blank(strays, caplog):
    found = periods(["2022-05-03", "2022-07-01"] * 5 + strays)
    assert set(found[:10]) == {"2022-05", "2022-07"} and set(found[10:]) == {None}
    assert repr(strays[0]) in caplog.text


def test_years_far_apart_are_kept_if_both_hold_many_texts():
    waves = ["2012-05-03"] * 10 + ["2022-05-03"] * 30
    assert set(periods(waves)) == {"2012-05", "2022-05"}
    assert None not in periods([str(year) for year in range(1700, 2000, 30)], "year")
    assert "empty months" in refusal(["1822-05-03"] * 20 + waves)


def test_codes_are_not_taken_for_dates():
    assert looks_like_dates(["31/12/2022", "", "1/1/2023"]) and looks_like_dates(["2022-05"])
    assert not any(map(looks_like_dates, (["2021", "2022"], ["44684"], ["May", "June"], [""])))


def test_date_cells_in_a_workbook_and_in_parquet(tmp_path):
    cells = [dt.datetime(2022, 5, 3, 23, 30), dt.datetime(2022, 6, 1), None]
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"default_date_format": "mm/dd/yy"}) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["text", "a", "b", "c"])
        sheet.write_column(0, 1, ["Sent on", *cells])

    def read(name):
        return periods(read_corpus(tmp_path / name, need_labels=False, date_column="sent_on").dates)

    assert read("a.xlsx") == ["2022-05", "2022-06", None]
    cell = 'office:value-type="date" office:date-value="2022-05-03T23:30:00"'
    (tmp_path / "a.ods").write_bytes(books.ods([["text", "sent on"], ["a", ("", cell)]]))
    assert read("a.ods") == ["2022-05"]
    parquet = pytest.importorskip("pyarrow.parquet")
    table = pytest.importorskip("pyarrow").table({"text": list("abc"), "sent_on": cells})
    parquet.write_table(table, tmp_path / "a.parquet")
    assert read("a.parquet") == ["2022-05", "2022-06", None]
