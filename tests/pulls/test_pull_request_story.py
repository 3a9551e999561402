"""A pull request from its request for review to its dismissals, on a real Gitea and on the two stand-ins."""

from support.pulls import ONE_MENDED_ONE_SHIFTED, Proposal


def test_all_the_way(repo, forge):
    pull = Proposal.open(repo, forge)

    def watch():
        result = repo.run("watch", "--once", "--send")
        assert result.code == 0, result.out + result.err

    watch()
    assert pull.reviews == []

    forge.request_review(pull.number)
    watch()
    assert pull.places == [("pay.py", 2), ("pay.py", 6)] and "Decisis: 2 open" in pull.summary

    posted = (pull.reviews, pull.ours, pull.summary)
    watch()
    assert (pull.reviews, pull.ours, pull.summary) == posted

    pull.push({"pay.py": ONE_MENDED_ONE_SHIFTED})
    watch()
    assert "1 open, 1 fixed" in pull.summary and "`pay.py:9`" in pull.summary
    assert (len(pull.reviews), len(pull.ours)) == (1, 2)

    forge.reply(pull.number, pull.ours[1], "outsider", "decisis: dismiss looks fine to me")
    pull.push({"notes.txt": "One more.\n"})
    watch()
    assert "1 open, 1 fixed" in pull.summary and "outsider has no effect" in pull.summary

    forge.reply(pull.number, pull.ours[1], "maintainer", "decisis: dismiss a rate is no amount")
    watch()
    assert "1 fixed, 1 dismissed" in pull.summary and "a rate is no amount" in pull.summary

    pull.push({"pay.py": "import os\n" + ONE_MENDED_ONE_SHIFTED})
    assert not pull.on_a_fresh_runner()["posted"] and "1 fixed, 1 dismissed" in pull.summary
    assert (len(pull.reviews), len(pull.ours)) == (1, 2)
