from clustergym.cli.tables import print_table


def test_each_batch_is_printed_before_the_next_is_made(capsys):
    def batches():
        yield {"name": ["a", "long"], "the_mean": [1.0, None], "auc": [{"value": 2, "error": None}] * 2}
        assert (
            capsys.readouterr().out == "name  the mean    auc\na         1.00  > 2.0\nlong         -  > 2.0\n"
        )
        yield {"name": ["b"], "the_mean": [[1, 2]], "auc": [{"value": 2, "error": 0.5}]}

    print_table(batches(), {"the_mean": ".2f", "auc": ".1f"})
    assert capsys.readouterr().out == "b     1.00 2.00  2.0 +- 0.5\n"
