rule_files: [../../configs/alerts.yml]
evaluation_interval: 1h
tests:
  - interval: 1h
    input_series:
      - {series: 'switchpoint_tuning_state{partition="old",library="l",state="stale"}', values: 1x30}
      - {series: 'switchpoint_tuning_state{partition="good",library="l",state="stale"}', values: 0x30}
      - {series: 'switchpoint_last_sweep_status{partition="bad",library="l",status="failed"}', values: 1x30}
      - {series: 'switchpoint_last_sweep_status{partition="good",library="l",status="failed"}', values: 0x30}
    promql_expr_test:
      - expr: count by (alertname, partition) (ALERTS{alertstate="firing"})
        eval_time: 26h
        exp_samples:
          - {labels: '{alertname="SwitchpointTuningStale",partition="old"}', value: 1}
          - {labels: '{alertname="SwitchpointSweepFailed",partition="bad"}', value: 1}
