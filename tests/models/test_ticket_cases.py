import pytest
from sklearn.metrics import normalized_mutual_info_score

from sfumato_models.cases.clusters import TicketClusters, group_tickets
from sfumato_models.cases.recommender import Recommender
from sfumato_models.cases.tasks import ClusteringOptions
from sfumato_models.dataset import Upload
from sfumato_models.errors import InputError, InvalidModelError
from sfumato_models.inputs.file import InputFile
from sfumato_models.tickets.data import read_tickets
from tests.ticket_samples import EXAMPLE, INPUTS, PASSWORD, ROWS, damaged, trainer


@pytest.fixture(scope="module")
def train(tmp_path_factory, pretrained):
    return trainer(tmp_path_factory, pretrained)


@pytest.fixture(scope="module")
def indexed(train):
    rows = [*ROWS, {**ROWS[0], **PASSWORD, "solution": ""}]
    outputs = ["id", "subject", "solution"]
    return train("ticket-recommendation", rows, inputs=INPUTS, outputs=outputs)


@pytest.fixture(scope="module")
def recommender(indexed):
    return Recommender(indexed.files, "cpu")


@pytest.fixture(scope="module")
def grouped(train):
    return train("ticket-clustering", ROWS, inputs=INPUTS, outputs=["team"], clusters=4)


@pytest.fixture(scope="module")
def clusters(grouped):
    return TicketClusters(grouped.files, "cpu")


def test_a_solved_ticket_is_found_by_meaning(recommender):
    [[match]] = recommender.recommend([{"body": "My notebook won't boot"}], top_k=1)
    assert match.fields["subject"] == "Laptop will not start"


@pytest.mark.parametrize("code", ["E-5102", "e7730", "P 2207"])
def test_an_error_code_outweighs_the_words_around_it(recommender, code):
    body = f"The printer jams, paper is stuck in the tray and nothing prints. It says {code}."
    [[match]] = recommender.recommend([{"body": body}], top_k=1)
    assert code[-4:] in str(ROWS[match.row])


def test_matches_come_best_first_and_are_never_more_than_there_are(recommender):
    [matches] = recommender.recommend([ROWS[7]], top_k=100)
    scores = [match.score for match in matches]
    assert (len(matches), matches[0].row, scores[0]) == (60, 7, pytest.approx(1, abs=1e-3))
    assert scores == sorted(scores, reverse=True)
    assert scores[-1] >= 0


def test_unsolved_tickets_are_left_out_and_reported(indexed):
    skipped = {"name": "tickets.csv, line 62", "reason": "no value in the outputs"}
    assert indexed.report["skipped"] == [skipped]


def test_recall_counts_only_other_tickets(indexed):
    assert 0.5 < indexed.metrics["recall_at_1"] < indexed.metrics["recall_at_10"] <= 1


def test_solutions_that_never_repeat_have_no_recall(train, recommender):
    trained = train("ticket-recommendation", ROWS[:1], inputs=INPUTS, outputs=["id"])
    assert trained.metrics == {"tickets": 1}


def test_clusters_follow_the_subjects(clusters):
    pairs = [(one.id, ticket["team"]) for one in clusters.clusters for ticket in one.tickets]
    assert len(pairs) == len(ROWS)
    assert normalized_mutual_info_score(*zip(*pairs, strict=True)) > 0.5


def test_a_new_ticket_joins_the_cluster_with_its_keywords(clusters):
    nearest = clusters.clusters[clusters.assign([PASSWORD]).argmax()]
    assert "password" in dict(nearest.keywords)


def test_more_clusters_than_tickets_are_refused(train):
    with pytest.raises(InputError, match="3 tickets cannot form 4 clusters"):
        train("ticket-clustering", ROWS[:3], inputs=INPUTS, clusters=4)


def test_tickets_can_be_grouped_without_a_model():
    options = ClusteringOptions(inputs=INPUTS, outputs=["id"])
    tickets = read_tickets([Upload(InputFile.from_bytes("tickets.csv", EXAMPLE))], options)
    ids = [ticket["id"] for one in group_tickets(tickets, 4) for ticket in one.tickets]
    assert sorted(ids) == [row["id"] for row in ROWS]


def test_damaged_files_are_refused(indexed, grouped, recommender, tmp_path):
    for load, trained in ((Recommender, indexed), (TicketClusters, grouped)):
        for files in damaged(trained.files, tmp_path):
            with pytest.raises(InvalidModelError):
                load(files, "cpu")
