format: 1
about: A booking service with Japanese comments and one Japanese ADR.
files:
  docs/adr/0001-logging.md: |
    # 1. ログに個人情報を残さない

    ## ステータス

    承認済み

    ## 背景

    ログは外部の監視サービスへ転送され、一年間保管される。

    ## 決定

    患者の氏名と電話番号をログに出力してはならない。予約番号と患者番号は出力してよい。

    ## 影響

    調査では予約番号からデータベースを引く。
  clinic/booking.py: |
    import logging
    from dataclasses import dataclass

    log = logging.getLogger(__name__)


    @dataclass
    class Booking:
        number: int
        patient_id: int
        name: str
        phone: str
        cancelled: bool = False

        def label(self) -> str:
            """受付画面に表示する文字列。"""
            return f"{self.number} {self.name}（{self.phone}）"

        def reference(self) -> str:
            """問い合わせに使う文字列。"""
            return f"{self.number}/{self.patient_id}"


    def cancel(booking: Booking) -> None:
        if booking.cancelled:
            return
        booking.cancelled = True
