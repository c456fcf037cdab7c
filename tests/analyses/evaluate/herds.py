"""Synthetic animals that make the tools' rules matter."""

import numpy as np

import posegauge


class Herd:
    """Close neighbours, poses of one point or in a line, missing points, duplicates and strays.

    Points are NaN where absent, and exact in float32. No two scores are equal.
    """

    def __init__(self, seed, *, images=14, categories=1, keypoints=5, most=4):
        random = np.random.default_rng(seed)
        self.images, self.count, truths, found = images, keypoints, [], []
        for image in range(images):
            base = random.uniform(0, 90, (keypoints, 2)) + 100
            for _ in range(random.integers(most + 1) if image else 1):
                pose = base + random.normal(0, random.choice([3, 12, 60]), 2)
                pose = (pose + random.normal(0, 2, pose.shape)).clip(1).round()
                category = int(random.integers(categories))
                hidden = random.random(keypoints) < random.choice([0, 0.3, 0.9], p=[0.5, 0.4, 0.1])
                hidden[random.integers(keypoints)] = False
                if random.random() < 0.05:
                    pose[:, 1] = pose[0, 1]
                box = [*pose.min(axis=0) - 2, *np.ptp(pose, axis=0) + 4]
                truths.append((image, category, np.where(hidden[:, None], np.nan, pose), box))
                for _ in range(min(random.choice([0, 1, 1, 1, 2, 3]), most)):
                    guess = pose + random.normal(0, random.choice([0.5, 2, 6, 70]), pose.shape)
                    guess = np.c_[guess.clip(1), random.uniform(0.1, 1, keypoints)]
                    guess[random.random(keypoints) < random.choice([0, 0, 0.2, 0.8])] = np.nan
                    guess[0] = guess[0] if np.isfinite(guess).any() else [50, 50, 0.5]
                    named = category if random.random() < 0.9 else int(random.integers(categories))
                    found.append((image, named, np.float32(guess), np.float32(random.random())))
        self.truth_images, self.truth_kinds, self.labels, self.boxes = map(
            np.array, zip(*truths, strict=True)
        )
        self.found_images, self.found_kinds, self.points, self.scores = map(
            np.array, zip(*found, strict=True)
        )
        self.points, self.scores = np.float64(self.points), np.float64(self.scores)

    def sides(self, copies=None):
        """Ground truth and predictions, with each image there so many times."""
        copies = np.ones(self.images, int) if copies is None else copies

        def repeated(images):
            rows = [(r, 10 * i + n) for r, i in enumerate(images) for n in range(copies[i])]
            return np.array(rows).T

        rows, ids = repeated(self.truth_images)
        gt = posegauge.GroundTruth.from_arrays(
            ids,
            self.labels[rows],
            boxes=self.boxes[rows],
            category_ids=self.truth_kinds[rows],
            images=repeated(range(self.images))[1],
        )
        rows, ids = repeated(self.found_images)
        return gt, posegauge.Predictions.from_arrays(
            ids, self.points[rows], self.scores[rows], category_ids=self.found_kinds[rows]
        )

    def coco(self, images=None):
        """The same as COCO's dicts, for some of the images."""
        images = range(self.images) if images is None else images
        names = [f"point{k}" for k in range(self.count)]
        flags = 2 * np.isfinite(self.labels[:, :, :1])
        labels = np.nan_to_num(np.concatenate([self.labels, flags], axis=2))
        annotations = [
            {"id": row + 1, "image_id": int(image), "category_id": int(self.truth_kinds[row])}
            | {"keypoints": labels[row].ravel().tolist(), "bbox": self.boxes[row].tolist()}
            for row, image in enumerate(self.truth_images)
            if image in images
        ]
        results = [
            {"image_id": int(image), "category_id": int(self.found_kinds[row])}
            | {"keypoints": np.nan_to_num(self.points[row]).ravel().tolist()}
            | {"score": float(self.scores[row])}
            for row, image in enumerate(self.found_images)
            if image in images
        ]
        kinds = [{"id": int(c), "name": str(c), "keypoints": names} for c in set(self.truth_kinds)]
        gt = {"images": [{"id": i} for i in images], "categories": kinds}
        return gt | {"annotations": annotations}, results
