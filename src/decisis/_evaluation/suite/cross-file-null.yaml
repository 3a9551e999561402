format: 1
about: A look-up returns null where it threw, and a caller in another file still catches.
repository: {shared: repositories/library.yaml}
change:
  message: Accept card numbers with spaces around them, and simplify the look-up
  edits:
    - {path: src/main/java/library/Members.java, old: "byCard.put(card,", new: "byCard.put(card.strip(),"}
    - path: src/main/java/library/Members.java
      old: |-
        Member member = byCard.get(card);
                if (member == null) {
                    throw new IllegalArgumentException("unknown card " + card);
                }
                return member;
      new: return byCard.get(card.strip());
expected:
  - path: src/main/java/library/Members.java
    quote: return byCard.get(
    note: Desk.greet throws a NullPointerException on an unknown card.
