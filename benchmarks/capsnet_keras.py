"""The convolutional CapsNet in Keras, written from the paper and sharing no code with ours.

`capsnet_speed` starts this file under a Python that has TensorFlow, and sends it one command a line.
"""

import os
import sys
import time

# TensorFlow leaves oneDNN off on some CPUs, where it is nearly twice as fast with it.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

import keras
import numpy as np
import tensorflow as tf

CONVOLUTIONS = [(32, 9, 2, "relu"), (32, 9, 2, "relu"), (32, 5, 2, "relu"), (96, 3, 1, None)]


def squash(vectors):
    return vectors / tf.sqrt(1 + tf.reduce_sum(tf.square(vectors), -1, keepdims=True))


class Routing(keras.layers.Layer):
    def build(self, shape):
        self.w = self.add_weight(shape=(shape[1], 2, 8, shape[2]), initializer="zeros")

    def call(self, x):
        u = tf.einsum("bni,njoi->bjno", x, self.w)
        logits = tf.zeros(tf.shape(u)[:3])
        for routing in range(3):
            v = squash(tf.einsum("bjn,bjno->bjo", tf.nn.softmax(logits, axis=1), u))
            if routing < 2:
                logits += tf.einsum("bjno,bjo->bjn", u, v)
        return v


def build():
    images, truth = keras.Input((180, 180, 1)), keras.Input((2,))
    maps = keras.ops.sqrt(images)
    for filters, size, stride, activation in CONVOLUTIONS:
        wrapped = keras.ops.concatenate([maps[:, :, -(size // 2) :], maps, maps[:, :, : size // 2]], axis=2)
        maps = keras.layers.Conv2D(filters, size, stride, activation=activation)(wrapped)
    by_type = keras.layers.Permute((1, 3, 2))(keras.layers.Reshape((16 * 23, 6, 16))(maps))
    capsules = Routing()(keras.layers.Lambda(squash)(keras.layers.Reshape((5888, 6))(by_type)))
    redrawn = keras.layers.Flatten()(capsules * truth[:, :, None])
    for width, activation in (64, "relu"), (128, "relu"), (45 * 45, None):
        redrawn = keras.layers.Dense(width, activation)(redrawn)
    return keras.Model(images, capsules), keras.Model([images, truth], [capsules, redrawn])


class Twin:
    def __init__(self, path):
        given = np.load(path)
        self.tagger, self.full = build()
        self.full.set_weights([given[f"weight{index}"] for index in range(len(self.full.weights))])
        self.batches = list(
            zip(tf.unstack(given["images"]), tf.unstack(tf.one_hot(given["labels"], 2)), strict=True)
        )
        self.optimiser = keras.optimizers.Adam(0.001)
        self.optimiser.build(self.full.trainable_weights)
        self.graphs = {
            f"{task.__name__}-{mode}": tf.function(task, jit_compile=mode == "xla")
            for task in (self.training, self.inference)
            for mode in ("graph", "xla")
        }

    def gradients(self, images, truth):
        with tf.GradientTape() as tape:
            capsules, redrawn = self.full([images, truth])
            length = tf.norm(capsules, axis=-1)
            margin = truth * tf.nn.relu(0.9 - length) ** 2 + 0.5 * (1 - truth) * tf.nn.relu(length - 0.1) ** 2
            target = tf.reshape(tf.math.log1p(16 * tf.nn.avg_pool2d(images, 4, 4, "VALID")), (-1, 45 * 45))
            loss = tf.reduce_mean(tf.reduce_sum(margin, 1) + 5e-5 * tf.reduce_sum((redrawn - target) ** 2, 1))
        return capsules, loss, tape.gradient(loss, self.full.trainable_weights)

    def training(self, images, truth):
        _, loss, gradients = self.gradients(images, truth)
        self.optimiser.apply(gradients)
        return loss

    def inference(self, images, truth):
        return self.tagger(images)


def main():
    path, threads = sys.argv[1], int(sys.argv[2])
    tf.config.set_visible_devices([], "GPU")
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(threads)
    twin = Twin(path)
    for number, chosen in enumerate(np.load(path)["compared"]):
        capsules, loss, gradients = twin.gradients(*(tensor[chosen] for tensor in twin.batches[0]))
        np.savez(f"{path}.{number}.npz", *(tensor.numpy() for tensor in (capsules, loss, *gradients)))
    print(f"TensorFlow {tf.__version__}, Keras {keras.__version__}", flush=True)
    for line in sys.stdin:
        name, count = line.split()
        cpu, wall = time.process_time(), time.perf_counter()
        for batch in twin.batches[: int(count)]:
            twin.graphs[name](*batch).numpy()
        print(time.process_time() - cpu, time.perf_counter() - wall, flush=True)


if __name__ == "__main__":
    main()
