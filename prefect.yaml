# bikecast's deployments. `bikecast serve` deploys this file each time it starts: edit a schedule, then restart it.
# On your own server, run `prefect work-pool create bikecast --type process` once, then `prefect deploy --all`.
# Runs start in the folder that this file was deployed from, and read the bikecast.toml there.
name: bikecast

deployments:
  - name: retrain
    description: Train on the newest history, and promote the model if it passes the gate.
    entrypoint: bikecast.flows.train.train
    work_pool:
      name: bikecast
    schedules:
      - cron: "0 4 * * 1" # Mondays at 04:00
        timezone: UTC

  - name: forecast
    description: Forecast the horizon from now, with the champion and the newest counts.
    entrypoint: bikecast.flows.predict.predict
    parameters:
      as_of: now
    work_pool:
      name: bikecast
    schedules:
      - cron: "0 5 * * *" # Every day at 05:00
        timezone: UTC

  - name: backtest
    description: Replay past forecasts and score them. It has no schedule.
    entrypoint: bikecast.flows.backtest.backtest
    work_pool:
      name: bikecast
