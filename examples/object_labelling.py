"""Object labelling, as in section 4.2 of the ORI paper.

Each superpixel is assigned a class. Each Delaunay triangle of the centroids has a factor whose cost
is the negative logarithm of the co-occurrence frequency of its three classes.
"""

import itertools
from pathlib import Path

import numpy as np
from figures import save_scene_labellings
from scipy.spatial import Delaunay
from skimage import data
from superpixels import Scene, predict_probabilities, rasterise_boxes, segment_scene

import oriframe as of

TRAINING_BOXES = {
    "table": [(0, 110, 0, 120), (200, 400, 500, 600), (330, 400, 0, 90)],
    "saucer": [(190, 290, 95, 160), (320, 370, 210, 310), (130, 220, 430, 470)],
    "cup": [(25, 70, 230, 350), (70, 130, 178, 200)],
    "coffee": [(115, 175, 240, 340)],
}


def compute_cooccurrence_costs(training_scenes: list[Scene]) -> np.ndarray:
    """Return the cost of each class triple. Unannotated superpixels use their predicted class."""
    class_count = 1 + max(scene.classes.max() for scene in training_scenes)
    counts = np.ones((class_count,) * 3)
    for scene in training_scenes:
        predictions = predict_probabilities(scene, training_scenes).argmax(axis=1)
        classes = np.where(scene.classes >= 0, scene.classes, predictions)
        triples = classes[Delaunay(scene.centroids).simplices]
        for permutation in itertools.permutations(triples.T):
            np.add.at(counts, permutation, 1)
    # Normalize by each class's frequency, so that the most frequent class does not dominate.
    frequencies = np.einsum("aaa->a", counts) ** (1 / 3)
    return -np.log(counts / np.einsum("a,b,c", frequencies, frequencies, frequencies))


def build_object_model(
    scene: Scene, training_scenes: list[Scene], smoothness: float = 0.1
) -> of.Model:
    """Weight the co-occurrence costs by `smoothness`, and the unaries by 1 - `smoothness`."""
    unary = -(1 - smoothness) * np.log(predict_probabilities(scene, training_scenes))
    costs = smoothness * compute_cooccurrence_costs(training_scenes)
    triplets = of.Table(Delaunay(scene.centroids).simplices, costs)
    return of.Model([unary.shape[1]] * len(unary), [of.Unary(unary), triplets])


def main(output_path: Path = Path("object_labelling.png")) -> None:
    image = data.coffee()
    annotation = rasterise_boxes(image.shape, TRAINING_BOXES.values())
    scene = segment_scene(image, annotation, superpixel_count=700)
    model = build_object_model(scene, [scene], smoothness=0.2)
    predictions = predict_probabilities(scene, [scene]).argmax(axis=1)
    result = of.solve(model, "ori6")
    print(f"energy: classifier {model.energy(predictions):.2f}, ori6 {result.energy:.2f}")
    labellings = {"classifier": predictions, "ori6": result.labels}
    save_scene_labellings(output_path, scene, list(TRAINING_BOXES), labellings)


if __name__ == "__main__":
    main()
