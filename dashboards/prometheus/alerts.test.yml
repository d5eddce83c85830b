# For `promtool test rules`. All is well for the first five minutes of each series.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="tabwarden"}', values: '1x5 0x30' }
    alert_rule_test:
      - { alertname: TabwardenDown, eval_time: 5m, exp_alerts: [] }
      - alertname: TabwardenDown
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: critical, job: tabwarden }
            exp_annotations: { summary: "tabwarden does not answer Prometheus." }
  - interval: 1m
    input_series:
      - { series: 'tabwarden_jobs_total{status="completed"}', values: '0+100x35' }
      - { series: 'tabwarden_jobs_total{status="failed"}', values: '0+1x5 6+50x30' }
    alert_rule_test:
      - { alertname: TabwardenJobsFailing, eval_time: 5m, exp_alerts: [] }
      - alertname: TabwardenJobsFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "Over a tenth of the jobs fail. The dashboard groups them by cause." }
  - interval: 1m
    input_series:
      - { series: 'tabwarden_queue_depth', values: '9x35' }
      - { series: 'tabwarden_jobs_total', values: '0+10x5 50x30' }
    alert_rule_test:
      - { alertname: TabwardenQueueStalled, eval_time: 5m, exp_alerts: [] }
      - alertname: TabwardenQueueStalled
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "Jobs are queued, and none ends. The log says what keeps them." }
  - interval: 1m
    input_series:
      - { series: 'tabwarden_queue_oldest_age_seconds', values: '3000+60x35' }
    alert_rule_test:
      - { alertname: TabwardenQueueOld, eval_time: 5m, exp_alerts: [] }
      - alertname: TabwardenQueueOld
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "A job has been queued for over an hour." }
  - interval: 1m
    input_series:
      - { series: 'tabwarden_browser_ends_total{reason="retired"}', values: '0+5x35' }
      - { series: 'tabwarden_browser_ends_total{reason="crashed"}', values: '0x5 1+1x30' }
    alert_rule_test:
      - { alertname: TabwardenBrowsersDying, eval_time: 5m, exp_alerts: [] }
      - alertname: TabwardenBrowsersDying
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "Browsers keep crashing or falling silent. Look at the machine's memory." }
  - interval: 1m
    input_series:
      - { series: 'tabwarden_guest_kills_total{code="GUEST_CRASHED"}', values: '0x5 1+1x30' }
    alert_rule_test:
      - { alertname: TabwardenGuestsCrashing, eval_time: 5m, exp_alerts: [] }
      - alertname: TabwardenGuestsCrashing
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "Guest processes keep dying, which no script should be able to cause." }
  - interval: 1m
    input_series:
      - { series: 'tabwarden_monitor_up{monitor="prices"}', values: '1x5 0x30' }
      - { series: 'tabwarden_monitor_up{monitor="links"}', values: '1x35' }
    alert_rule_test:
      - { alertname: TabwardenMonitorDown, eval_time: 5m, exp_alerts: [] }
      - alertname: TabwardenMonitorDown
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning, monitor: prices }
            exp_annotations: { summary: "The monitor prices is down. Its page in the dashboard says why." }
  - interval: 1m
    input_series:
      - { series: 'tabwarden_monitor_up{monitor="prices"}', values: '1x35' }
      - { series: 'tabwarden_monitor_last_success_timestamp_seconds{monitor="prices"}', values: '-690600x35' }
    alert_rule_test:
      - { alertname: TabwardenMonitorStale, eval_time: 5m, exp_alerts: [] }
      - alertname: TabwardenMonitorStale
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning, monitor: prices }
            exp_annotations: { summary: "The monitor prices has had no turn for over eight days." }
