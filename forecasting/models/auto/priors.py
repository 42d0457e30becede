"""The priors of the system model. docs/method.md says which data these numbers were learnt from."""

from ...features.day_kinds import DayKind

# The prior standard deviation of each term's coefficients, on the log scale: 0.1 expects effects of about 10%.
CALENDAR_SDS = {
    "profile": 1.5,  # The hours of a working day, and of a day off.
    "weekday": 0.045,  # How each day of the week departs from those.
    "eve": 0.3,  # Late evenings before a day off, and late nights after one.
    "holiday": 0.06,  # How holidays, major and minor, differ from weekends.
    "holiday_month": 0.15,  # How one month's holidays differ from the rest.
    "near_holiday": 0.05,  # Days next to a holiday, bridge days and long weekends.
    "feast": 0.12,  # Thanksgiving and each of the days at the year's end.
    "slump": 0.2,  # How much deeper or shallower than USUAL_DAYS this city's holidays are.
    "slump_hours": 0.5,  # How that fall varies by hour.
    "new_years_night": 0.7,
    "school": 0.5,  # School holidays, where the country's calendar has them.
    "daylight": 0.08,  # The profile's swing between the solstices.
    "season_hours": 0.05,  # The profile's changes in spring and autumn.
    "annual": 0.01,  # Effects that recur in the same weeks of each year.
    "annual_hours": 0.04,  # The same for the hours of working days: commuters take their holidays together.
    "annual_wave": 0.04,  # The sinusoidal part of the annual pattern.
    "base": 3.0,  # The mean level, which is left to the data.
    "jump": 1.0,  # A level shift, also left to the data.
    "restart": 0.4,  # A new season starts with other stations, bikes and members than the last one ended with.
}
# These are multiplied by the estimator's `agility`.
LEVEL_SDS = {
    "level": 0.25,  # A random walk from week to week.
    "momentum": 0.08,  # Keeps its slope for months, as in a growing system.
    "recent": 0.03,  # Deviations that fade within days.
    "odd_day": 0.01,  # Independent noise on each recent day, which says nothing of the next.
    "drift": 0.13,  # The profile's change over months.
    "recent_profile": 0.03,  # The profile's change over the last weeks.
}
LEVEL_SD_WITHOUT_WEATHER = 0.1  # Most of a week's swing is then its weather, which a looser level would chase.
# These are multiplied by the estimator's `weather_trust`.
WEATHER_SDS = {
    "temp": 0.33,  # A curve of the hour's temperature.
    "temp_day": 0.12,  # A curve of the day's mean temperature.
    "temp_week": 0.1,  # A curve of the last days' mean: bikes stay in the cellar after a cold spell.
    "temp_change": 0.06,  # A curve of the day's minus the last week's: the first warm day draws crowds.
    "temp_season": 0.1,  # A warm day counts for more in one season than in another.
    "temp_hours": 0.22,  # Commuters mind the temperature less than others do.
    "temp_day_hours": 0.03,
    "reading": 0.04,  # A curve of any other reading.
    "reading_day": 0.04,  # A curve of its daytime mean.
    "reading_hours": 0.04,  # How that effect varies by hour.
    "muggy": 0.03,  # Humidity with temperature.
    "wet_air": 0.4,  # Humidity with recent rain: streets dry slowly in damp air.
    "wet_spell": 0.12,  # Recent rain with coming rain: a shower deters less than a wet day.
    "rain_now": 0.4,
    "rain_before": 0.35,  # Rain in the hour before.
    "rain_next": 0.5,  # In the hour after.
    "rain_lately": 0.06,  # Over the last few hours.
    "rain_earlier": 0.03,  # Over the last half day.
    "rain_spell": 0.02,  # Over the last few days.
    "rain_soon": 0.12,  # Over the next few hours: people read forecasts.
    "rain_day": 0.06,
    "rain_morning": 0.015,  # People who do not ride to work do not ride home.
    "rain_hours": 0.06,  # How the effect of rain varies by hour.
}
# At a daily step, these terms also do the work of the hourly ones.
DAILY_WEATHER_SDS = WEATHER_SDS | {"reading": 0.2, "muggy": 0.15, "rain_day": 0.4}
OWN_INPUT_SDS = {"own_input": 0.5, "own_input_hours": 0.2}

# The prior mean effect on log demand of a temperature in °C. It matters until the history has that temperature.
USUAL_TEMP_EFFECT = {-15: -1.2, 0: -0.55, 10: -0.2, 20: 0.05, 27: 0.1, 40: -0.2}
# The prior mean effect of each unit of wetness, which is 1 for a millimetre an hour.
USUAL_RAIN_EFFECT = {"rain_now": -0.15, "rain_before": -0.1, "rain_lately": -0.2, "rain_soon": -0.1, "rain_day": -0.15}

# The correlation between a weather forecast and the weather, less the season's, by the lead in days. Those at
# 1, 3 and 7 days are from benchmarks/weather_forecasts.py, and the ends are extrapolated.
WARMTH_TRUST = {0: 0.95, 1: 0.93, 3: 0.89, 7: 0.58, 15: 0.0}
SKY_TRUST = {0: 0.8, 1: 0.62, 3: 0.62, 7: 0.16, 10: 0.0}
RAIN_TIMING_HOURS = {0: 1.5, 7: 4.0}  # The standard deviation of the hour at which foreseen rain falls. A round guess.

# For each kind of day: how far its profile is that of a day off, from 0 to 1, and the usual change in log demand
# beyond that. First where the calendar makes it a working day, then where it makes it a day off. Rounded from counters
# in Seattle, Baden-Württemberg and Auckland, against ordinary days in the weeks around.
USUAL_DAYS = {
    DayKind.ORDINARY: ((0.0, 0.0), (1.0, 0.0)),
    DayKind.HOLIDAY: ((0.0, 0.0), (1.0, -0.05)),
    DayKind.MINOR_HOLIDAY: ((0.0, 0.0), (0.45, 0.0)),
    DayKind.BEFORE_HOLIDAY: ((0.1, 0.0), (1.0, 0.0)),
    DayKind.AFTER_HOLIDAY: ((0.0, -0.06), (1.0, 0.0)),
    DayKind.BRIDGE: ((0.3, -0.05), (1.0, 0.0)),
    DayKind.LONG_WEEKEND: ((0.0, 0.0), (1.0, -0.03)),
    DayKind.THANKSGIVING: ((1.0, -0.65), (1.0, -0.65)),
    DayKind.AFTER_THANKSGIVING: ((0.75, -0.15), (0.75, -0.15)),
    DayKind.BEFORE_CHRISTMAS: ((0.15, -0.2), (1.0, -0.3)),
    DayKind.CHRISTMAS_EVE_EVE: ((0.35, -0.25), (1.0, -0.25)),
    DayKind.CHRISTMAS_EVE: ((0.75, -0.55), (1.0, -0.85)),
    DayKind.CHRISTMAS: ((1.0, -0.95), (1.0, -0.95)),
    DayKind.BOXING_DAY: ((0.5, -0.3), (1.0, -0.6)),
    DayKind.BETWEEN_THE_YEARS: ((0.4, -0.25), (1.0, -0.25)),
    DayKind.NEW_YEARS_EVE: ((0.6, -0.25), (1.0, -0.2)),
    DayKind.NEW_YEAR: ((1.0, -0.35), (1.0, -0.35)),
    DayKind.EARLY_JANUARY: ((0.15, -0.2), (1.0, -0.25)),
}
