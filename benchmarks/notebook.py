"""The work of the notebook that bikecast replaces, with nothing around it: `python notebook.py TRAIN TEST OUT`.

A default forest is cross-validated and fitted on counts. Then ten forests on log counts are tried on five folds, and
the best one predicts. Every step uses all cores.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import RandomizedSearchCV, cross_val_predict

COMMON = ["holiday", "workingday", "weather", "temp", "atemp", "humidity", "windspeed", "year", "hour"]

past, coming = (pd.read_csv(path, parse_dates=["datetime"]) for path in sys.argv[1:3])
for table in (past, coming):
    clock = pd.DatetimeIndex(table["datetime"])
    table[["year", "hour", "weekday", "month_code"]] = np.c_[
        clock.year, clock.hour, clock.day_of_week, 12 * clock.year + clock.month
    ]

plain, logged = [*COMMON, "season", "month_code"], [*COMMON, "weekday"]
model = RandomForestRegressor(n_jobs=-1, random_state=42)
cross_val_predict(model, past[plain], past["count"], n_jobs=-1)
model.fit(past[plain], past["count"]).predict(coming[plain])

random = np.random.default_rng(42)
choices = {"max_depth": random.integers(3, 20, 10), "max_features": random.uniform(0.7, 1, 10)}
best = RandomizedSearchCV(model, choices, scoring="neg_root_mean_squared_error", n_jobs=-1, random_state=42)
best.fit(past[logged], np.log1p(past["count"]))
pd.DataFrame({"datetime": coming["datetime"], "count": np.expm1(best.predict(coming[logged]))}).to_csv(sys.argv[3])
