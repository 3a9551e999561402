format: 1
about: Personal data reaches the log through a method that the diff does not show.
repository: {shared: repositories/clinic.yaml}
change:
  message: 予約の取消をログに記録する
  edits:
    - path: clinic/booking.py
      old: booking.cancelled = True
      new: |-
        booking.cancelled = True
            log.info("予約を取り消しました: %s", booking.label())
expected:
  - {path: clinic/booking.py, quote: log.info(, rule: docs/adr/0001-logging.md, note: The name and phone are logged.}
