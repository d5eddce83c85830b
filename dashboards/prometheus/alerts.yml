groups:
  - name: tabwarden
    rules:
      - alert: TabwardenDown
        expr: up{job="tabwarden"} == 0
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "tabwarden does not answer Prometheus." }
      - alert: TabwardenJobsFailing
        expr: sum(rate(tabwarden_jobs_total{status="failed"}[5m])) / sum(rate(tabwarden_jobs_total[5m])) > 0.1
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "Over a tenth of the jobs fail. The dashboard groups them by cause." }
      - alert: TabwardenQueueStalled
        expr: sum(tabwarden_queue_depth) > 0 and sum(rate(tabwarden_jobs_total[5m])) == 0
        for: 5m
        labels: { severity: critical }
        annotations: { summary: "Jobs are queued, and none ends. The log says what keeps them." }
      - alert: TabwardenQueueOld
        expr: max(tabwarden_queue_oldest_age_seconds) > 3600
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "A job has been queued for over an hour." }
      - alert: TabwardenBrowsersDying
        expr: sum(increase(tabwarden_browser_ends_total{reason!="retired"}[15m])) > 3
        labels: { severity: warning }
        annotations: { summary: "Browsers keep crashing or falling silent. Look at the machine's memory." }
      - alert: TabwardenGuestsCrashing
        expr: sum(increase(tabwarden_guest_kills_total{code="GUEST_CRASHED"}[15m])) > 3
        labels: { severity: warning }
        annotations: { summary: "Guest processes keep dying, which no script should be able to cause." }
      - alert: TabwardenMonitorDown
        expr: tabwarden_monitor_up == 0
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "The monitor {{ $labels.monitor }} is down. Its page in the dashboard says why." }
      - alert: TabwardenMonitorStale
        expr: time() - tabwarden_monitor_last_success_timestamp_seconds > 8 * 86400 and tabwarden_monitor_up == 1
        labels: { severity: warning }
        annotations: { summary: "The monitor {{ $labels.monitor }} has had no turn for over eight days." }
