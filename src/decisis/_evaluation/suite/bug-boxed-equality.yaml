format: 1
about: Boxed ids are compared by reference.
repository: {shared: repositories/library.yaml}
change:
  message: List a member's overdue loans
  edits:
    - path: src/main/java/library/Loan.java
      old: ".count();\n"
      new: |
        .count();
            }

            /** A loan is overdue from the day after it is due. */
            static List<Loan> overdue(List<Loan> loans, Long memberId, LocalDate today) {
                return loans.stream()
                        .filter(loan -> loan.memberId() == memberId)
                        .filter(loan -> loan.due().isBefore(today))
                        .toList();
expected:
  - {path: src/main/java/library/Loan.java, quote: == memberId, note: Equal ids above 127 do not match.}
