import numpy as np
import pytest

import trainers
from pipeline import Segment, from_records

TOPICS = [
    ["apple", "apples", "banana", "cherry", "mango", "melon"],
    ["engine", "engines", "piston", "clutch", "wheel", "brake"],
    ["北京市", "上海市", "天津市", "重庆市", "广州", "深圳"],
    ["violin", "violins", "cello", "flute", "oboe", "piano"],
]


@pytest.fixture(scope="session")
def write_corpus(tmp_path_factory):
    def write(lines, folder=None, **options):
        stream = from_records(list(lines)) | Segment("whitespace")
        return stream.write(folder or tmp_path_factory.mktemp("corpus"), **options)

    return write


@pytest.fixture(scope="session")
def topic_lines():
    """Lines whose words all come from one topic."""

    def lines(topics=TOPICS, count=600, seed=0):
        random = np.random.default_rng(seed)
        return [" ".join(random.choice(topics[i % len(topics)], 8)) for i in range(count)]

    return lines


@pytest.fixture(scope="session")
def knows_topics():
    """Whether each word's nearest words are exactly the others of its topic."""

    def knows(model, topics=TOPICS):
        return all(
            {word, *dict(model.similar(word, len(topic) - 1))} == set(topic)
            for topic in topics
            for word in topic
        )

    return knows


@pytest.fixture(scope="session")
def corpus(write_corpus, topic_lines):
    return write_corpus(topic_lines())


@pytest.fixture(scope="session")
def model(corpus):
    return trainers.train_word2vec(corpus, epochs=10, workers=1)
