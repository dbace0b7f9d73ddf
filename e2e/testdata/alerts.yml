rule_files: [../../configs/alerts.yml]
evaluation_interval: 1h
tests:
  - interval: 1h
    input_series:
      - {series: 'switchpoint_tuning_state{partition="old",library="l",state="stale"}', values: 1x30}
      - {series: 'switchpoint_tuning_state{partition="good",library="l",state="stale"}', values: 0x30}
      - {series: 'switchpoint_last_sweep_status{partition="bad",library="l",status="failed"}', values: 1x30}
      - {series: 'switchpoint_last_sweep_status{partition="good",library="l",status="failed"}', values: 0x30}
      - {series: 'up{job="tuner",instance="dead"}', values: 1x10 0x20}
      - {series: 'switchpoint_config_ok{job="tuner",instance="dead"}', values: 1x10}
      - {series: 'up{job="node",instance="another"}', values: 0x30}
    promql_expr_test:
      - expr: count by (alertname, partition, instance) (ALERTS{alertstate="firing"})
        eval_time: 26h
        exp_samples:
          - {labels: '{alertname="SwitchpointDaemonDown",instance="dead"}', value: 1}
          - {labels: '{alertname="SwitchpointTuningStale",partition="old"}', value: 1}
          - {labels: '{alertname="SwitchpointSweepFailed",partition="bad"}', value: 1}
