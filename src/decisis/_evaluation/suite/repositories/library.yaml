format: 1
about: A lending library in Java and SQL, with no recorded decisions.
files:
  src/main/java/library/Members.java: |
    package library;

    import java.util.HashMap;
    import java.util.Map;

    final class Members {
        record Member(Long id, String name) {}

        private final Map<String, Member> byCard = new HashMap<>();

        void add(String card, Member member) {
            byCard.put(card, member);
        }

        Member find(String card) {
            Member member = byCard.get(card);
            if (member == null) {
                throw new IllegalArgumentException("unknown card " + card);
            }
            return member;
        }
    }
  src/main/java/library/Desk.java: |
    package library;

    final class Desk {
        private final Members members;

        Desk(Members members) {
            this.members = members;
        }

        String greet(String scannedCard) {
            try {
                return "Hello, " + members.find(scannedCard).name();
            } catch (IllegalArgumentException unknown) {
                return "Please register at the counter";
            }
        }
    }
  src/main/java/library/Loan.java: |
    package library;

    import java.time.LocalDate;
    import java.util.List;

    /** Read from the loans table. Member ids have six digits, and no field is null. */
    record Loan(Long memberId, String isbn, LocalDate due) {
        static long countOf(List<Loan> loans, Long memberId) {
            return loans.stream().filter(loan -> loan.memberId().equals(memberId)).count();
        }
    }
  sql/schema.sql: |
    CREATE TABLE members (id bigint PRIMARY KEY, name text NOT NULL);

    CREATE TABLE loans (
        id bigserial PRIMARY KEY,
        member_id bigint NOT NULL REFERENCES members,
        isbn text NOT NULL,
        due date NOT NULL,
        returned_on date
    );
  sql/loans_per_member.sql: |
    -- One row for every member, also for those with nothing on loan: the yearly letter goes to each row.
    SELECT m.id, m.name, count(l.id) AS loans
    FROM members m
    LEFT JOIN loans l ON l.member_id = m.id
    GROUP BY m.id, m.name;
