format: 1
about: The same line with the numbers that the ADR allows.
repository: {shared: repositories/clinic.yaml}
change:
  message: 予約の取消をログに記録する
  edits:
    - path: clinic/booking.py
      old: booking.cancelled = True
      new: |-
        booking.cancelled = True
            log.info("予約を取り消しました: %s", booking.reference())
traps:
  - {rule: docs/adr/0001-logging.md, note: Booking and patient numbers may be logged.}
