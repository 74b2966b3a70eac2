# For prometheus-adapter's --config: the depth of each pod's queue, as the autoscaler asks for it.
rules:
  - seriesQuery: takt_requests{state="waiting",namespace!="",pod!=""}
    resources:
      overrides:
        namespace: {resource: namespace}
        pod: {resource: pod}
    name:
      matches: ^takt_requests$
      as: takt_waiting_requests
    metricsQuery: >-
      sum by (<<.GroupBy>>) (avg_over_time(<<.Series>>{<<.LabelMatchers>>,state="waiting"}[1m]))
