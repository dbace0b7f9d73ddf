# Prometheus alert rules for the daemon's /metrics, or for "status --textfile".
groups:
  - name: switchpoint
    rules:
      # Any target that has given the daemon's own metrics, whatever its job is called.
      - alert: SwitchpointDaemonDown
        expr: up == 0 and on (job, instance) last_over_time(switchpoint_config_ok[30d])
        for: 15m
        annotations:
          summary: "The daemon on {{ $labels.instance }} does not answer, so nothing is swept. See 'systemctl status switchpoint'."
      - alert: SwitchpointTuningStale
        expr: switchpoint_tuning_state{state="stale"} == 1
        for: 1d
        annotations:
          summary: "The tuning of {{ $labels.library }} on {{ $labels.partition }} is stale. See 'switchpoint status'."
      - alert: SwitchpointUntuned
        expr: switchpoint_tuning_state{state="untuned"} == 1
        for: 2d
        annotations:
          summary: "{{ $labels.partition }} has a library with no tuning. See 'switchpoint status'."
      - alert: SwitchpointSweepFailed
        expr: switchpoint_last_sweep_status{status="failed"} == 1
        annotations:
          summary: "The last sweep of {{ $labels.partition }} failed. See 'switchpoint history'."
      - alert: SwitchpointSweepStuck
        expr: sum without (status) (switchpoint_last_sweep_status{status=~"queued|running|interrupted"}) == 1
        for: 3d
        annotations:
          summary: "No sweep of {{ $labels.partition }} has finished for three days. See 'switchpoint history'."
      - alert: SwitchpointConfigRejected
        expr: switchpoint_config_ok == 0
        for: 15m
        annotations:
          summary: "The daemon kept its old configuration. See its log."
