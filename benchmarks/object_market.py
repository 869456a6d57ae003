"""The same market as a Mesa user would first write it: an object an agent, NumPy within a pool.

It covers the default rules, with one judge or a majority vote. It is the benchmark's baseline,
and a second implementation for the tests to check against. It shares only the lift table with
the product, and leaves out the counterfactual `human_penalty`, which is in its favour.
"""

import math
from collections import Counter

import mesa
import networkx as nx
import numpy as np


class Applicant(mesa.Agent):
    def __init__(self, model, writer):
        super().__init__(model)
        self.writer, self.neighbours = writer, []
        self.arrive()
        self.age = self.random.randrange(model.settings.patience)

    def arrive(self):
        self.age, self.hired, self.ever_called = 0, False, False
        self.terms = self.model.lasting_terms(1)[0]
        self.quality, self.terms_at = self.terms[0], {}

    @property
    def leaving(self):
        return self.hired or self.age + 1 >= self.model.settings.patience

    def enter(self):
        if self.leaving:
            self.arrive()
        else:
            self.age += 1

    def apply(self):
        self.callbacks = 0
        self.choices = self.random.sample(self.model.employers, self.model.settings.applications)
        for employer in self.choices:
            employer.pool.append(self)

    def learn(self):
        model, settings = self.model, self.model.settings
        if self.random.random() >= settings.revision_rate:
            return
        weight = settings.public_weight
        calls = {writer: weight * rate for writer, rate in model.public_rate.items()}
        sent = dict.fromkeys(calls, weight)
        for person in (self, *self.neighbours):
            calls[person.used] += person.callbacks
            sent[person.used] += settings.applications
        weights = [(calls[writer] / sent[writer]) ** settings.intensity for writer in calls]
        self.writer = self.random.choices(list(calls), weights)[0]


class Employer(mesa.Agent):
    def __init__(self, model, judge):
        super().__init__(model)
        self.judge, self.pool = judge, []

    def read(self, judge):
        if judge not in self.scores:
            table, rng = self.model.table, self.model.rng
            fresh = table.error_parts[judge, 3] * rng.standard_normal(len(self.pool))
            error = self.terms[:, self.model.column[judge]] + fresh
            v = table.validity[judge]
            lift = table.lift[judge, self.writers]
            self.scores[judge] = v * self.terms[:, 0] + math.sqrt(1 - v * v) * error + lift
        return self.scores[judge]

    def rank(self, lead):
        places = self.model.hiring.shortlist
        if not self.model.panel:
            return np.argsort(-self.read(lead))[:places]
        scores = np.array([self.read(judge) for judge in (lead, *self.model.panel)], np.float32)
        votes = (scores[:, :, None] > scores[:, None, :]).sum(axis=0, dtype=np.int8)
        wins = (votes > len(scores) // 2).sum(axis=1)
        return np.lexsort([-scores.mean(axis=0), -wins])[:places]

    def screen(self):
        self.scores, self.values, self.interviews, self.held = {}, {}, {}, []
        # A pair's terms are drawn at its first meeting, and kept for the next.
        drawn, fit = self.model.lasting_terms(len(self.pool)), self.model.settings.job_fit
        of_pair = [
            a.terms_at.setdefault(self, new) for a, new in zip(self.pool, drawn, strict=True)
        ]
        of_person = np.array([applicant.terms for applicant in self.pool])
        self.terms = math.sqrt(1 - fit) * of_person + math.sqrt(fit) * np.array(of_pair)
        self.writers = np.array([applicant.writer for applicant in self.pool], dtype=int)
        for position in self.rank(self.judge):
            applicant = self.pool[position]
            applicant.callbacks += 1
            applicant.ever_called = True
            noise = self.random.gauss(0, self.model.hiring.interview_noise)
            self.values[applicant] = self.terms[position, 0]
            self.interviews[applicant] = self.values[applicant] + noise

    def learn(self):
        settings = self.model.hiring
        if self.pool and self.random.random() < settings.revision_rate:
            judges = self.model.judges
            signals = np.array([self.read(judge)[self.rank(judge)].mean() for judge in judges])
            weights = np.exp(settings.intensity * (signals - signals.max()))
            self.judge = self.random.choices(judges, weights.tolist())[0]
        self.pool = []


class ObjectMarket(mesa.Model):
    def __init__(self, scenario, rng, panel=()):
        super().__init__(rng=rng)
        self.settings, self.hiring = scenario.applicants, scenario.employers
        table = self.table = scenario.model_table()
        self.panel = [table.index(name) for name in panel]
        self.judges = [table.index(name) for name in self.hiring.judges]
        self.column = {judge: n for n, judge in enumerate(self.judges + self.panel, start=1)}
        families = sorted({table.family[judge] for judge in self.column})
        # From independent draws (worth, shared, each family, each judge) to the lasting terms.
        self.mix = np.zeros((2 + len(families) + len(self.column), 1 + len(self.column)))
        self.mix[0, 0] = 1
        for judge, n in self.column.items():
            self.mix[[1, 2 + families.index(table.family[judge]), -n], n] = table.error_parts[
                judge, :3
            ]
        writers = self.deal(self.settings.writers, self.settings.count)
        self.applicants = [Applicant(self, writer) for writer in writers]
        self.employers = [
            Employer(self, j) for j in self.deal(self.hiring.judges, self.hiring.count)
        ]
        network = scenario.network
        graph = nx.watts_strogatz_graph(
            len(writers), network.neighbours, network.rewiring, seed=rng
        )
        for node, applicant in enumerate(self.applicants):
            applicant.neighbours = [self.applicants[other] for other in graph[node]]
        self.record = {table.index(name): [0.0, 0.0] for name in self.settings.writers}
        self.round = 0

    def lasting_terms(self, count):
        """[draw, (worth, then each judge's error)]"""
        return self.rng.standard_normal((count, len(self.mix))) @ self.mix

    def deal(self, shares, count):
        cards = [self.table.index(n) for n, s in shares.items() for _ in range(round(s * count))]
        return self.random.sample(cards, len(cards))

    def step(self):
        applicants, employers = self.agents_by_type[Applicant], self.agents_by_type[Employer]
        if self.round:
            applicants.do("enter")
        applicants.do("apply")
        employers.do("screen")
        self.match()
        self.measure()
        applicants.do("learn")
        employers.do("learn")
        self.round += 1

    def match(self):
        offers = {
            applicant: (e for e in applicant.choices)
            for applicant in self.applicants
            if applicant.callbacks
        }
        free = list(offers)
        while free:
            applicant = free.pop()
            employer = next((e for e in offers[applicant] if applicant in e.interviews), None)
            if employer:
                employer.held.append(applicant)
                if len(employer.held) > self.hiring.openings:
                    employer.held.sort(key=employer.interviews.get, reverse=True)
                    free.append(employer.held.pop())
        self.hires = [applicant for employer in self.employers for applicant in employer.held]
        for applicant in self.hires:
            applicant.hired = True

    def measure(self):
        users, calls, strong, shut_out = Counter(), Counter(), 0, 0
        for applicant in self.applicants:
            applicant.used = applicant.writer
            users[applicant.writer] += 1
            calls[applicant.writer] += applicant.callbacks
            if applicant.quality > 0.6745 and applicant.leaving:
                strong += 1
                shut_out += not applicant.ever_called
        settings, count = self.settings, len(self.applicants)
        overall = calls.total() / (count * settings.applications)
        self.public_rate = {}
        for writer, record in self.record.items():
            record[0] = settings.public_decay * record[0] + calls[writer]
            record[1] = settings.public_decay * record[1] + users[writer] * settings.applications
            prior = settings.public_prior
            self.public_rate[writer] = (record[0] + prior * overall) / (record[1] + prior)
        judges = Counter(employer.judge for employer in self.employers)
        self.metrics = {
            "human_share": users[0] / count,
            "top_writer_share": max(users[writer] for writer in self.record if writer) / count,
            "top_judge_share": max(judges.values()) / len(self.employers),
            "hires": len(self.hires),
            "hire_quality": np.mean([e.values[a] for e in self.employers for a in e.held]),
            "shut_out": shut_out / strong,
        }
