"""Loops of the kinds in numba's documentation, examples and talks, with the arguments that they are timed on.

Both compilers get the same function and the same options. The list was fixed before anything was timed.
"""

import math

import numpy as np

LOOPS = []
N = 10_000


def loop(arguments, **options):
    def register(function):
        LOOPS.append((function, arguments, options))
        return function

    return register


def uniform(*shape, low=0.0, high=1.0, dtype=np.float64):
    return np.random.default_rng(sum(shape) + int(high)).uniform(low, high, shape).astype(dtype)


@loop(lambda: (uniform(N, low=-6, high=6), np.empty(N)))
def logistic(x, out):
    for i in range(len(x)):
        out[i] = 1.0 / (1.0 + math.exp(-x[i]))


@loop(lambda: (uniform(N, low=5, high=30), uniform(N, low=1, high=100), uniform(N, low=0.25, high=10), 0.02, 0.3))
def black_scholes(price, strike, years, rate, volatility):
    call = np.empty_like(price)
    for i in range(len(price)):
        spread = volatility * math.sqrt(years[i])
        d1 = (math.log(price[i] / strike[i]) + (rate + 0.5 * volatility**2) * years[i]) / spread
        above = 0.5 + 0.5 * math.erf(d1 / math.sqrt(2.0))
        below = 0.5 + 0.5 * math.erf((d1 - spread) / math.sqrt(2.0))
        call[i] = price[i] * above - strike[i] * math.exp(-rate * years[i]) * below
    return call


@loop(lambda: (uniform(N, low=-1.5, high=1.5), uniform(N, low=-3, high=3), 0.9, 0.2))
def haversine(latitudes, longitudes, latitude, longitude):
    out = np.empty_like(latitudes)
    for i, (phi, lam) in enumerate(zip(latitudes, longitudes)):
        a = np.sin((phi - latitude) / 2) ** 2 + np.cos(phi) * np.cos(latitude) * np.sin((lam - longitude) / 2) ** 2
        out[i] = 2 * 6371.0 * np.arcsin(np.sqrt(a))
    return out


@loop(lambda: (uniform(100, 100),))
def tanh_trace(a):
    trace = 0.0
    for i in range(a.shape[0]):
        trace += np.tanh(a[i, i])
    return a + trace


@loop(lambda: (uniform(64, 200, low=-5, high=5, dtype=np.float32),))
def softmax(scores):
    out = np.empty_like(scores)
    for row, result in zip(scores, out):
        top = row[0]
        for score in row:
            top = max(top, score)
        total = np.float32(0)
        for j in range(len(row)):
            result[j] = math.exp(row[j] - top)
            total += result[j]
        for j in range(len(row)):
            result[j] /= total
    return out


@loop(lambda: (uniform(200), uniform(500, high=2), 0.1))
def kernel_density(points, samples, bandwidth):
    density = np.zeros(len(points))
    for i in range(len(points)):
        for sample in samples:
            density[i] += math.exp(-0.5 * ((points[i] - sample) / bandwidth) ** 2)
    return density / (len(samples) * bandwidth * math.sqrt(2 * math.pi))


@loop(lambda: (uniform(100, 100),))
def sum_2d(a):
    rows, columns = a.shape
    total = 0.0
    for i in range(rows):
        for j in range(columns):
            total += a[i, j]
    return total


@loop(lambda: (uniform(N),), fastmath=True)
def sum_of_roots(values):
    total = 0.0
    for x in values:
        total += np.sqrt(x)
    return total


@loop(lambda: (uniform(N, dtype=np.float32), uniform(N, high=2, dtype=np.float32)), fastmath=True)
def dot(x, y):
    total = np.float32(0)
    for a, b in zip(x, y):
        total += a * b
    return total


@loop(lambda: (2.5, uniform(N), uniform(N, high=2), np.empty(N)))
def axpy(a, x, y, out):
    for i in range(x.size):
        out[i] = a * x[i] + y[i]


@loop(lambda: (uniform(N, low=-1), -0.5, 0.5))
def clamp(x, low, high):
    out = np.empty_like(x)
    for i in range(len(x)):
        if x[i] < low:
            out[i] = low
        elif x[i] > high:
            out[i] = high
        else:
            out[i] = x[i]
    return out


@loop(lambda: (-2.0, 1.0, -1.0, 1.0, np.zeros((64, 96), np.uint8), 50))
def mandelbrot(left, right, bottom, top, image, limit):
    height, width = image.shape
    for y in range(height):
        for x in range(width):
            cr, ci = left + x * (right - left) / width, bottom + y * (top - bottom) / height
            zr = zi = 0.0
            count = 0
            while count < limit and zr * zr + zi * zi < 4.0:
                zr, zi = zr * zr - zi * zi + cr, 2.0 * zr * zi + ci
                count += 1
            image[y, x] = count


@loop(lambda: (uniform(200, 3),))
def pairwise_distances(points):
    count, dimensions = points.shape
    distances = np.empty((count, count))
    for i in range(count):
        for j in range(count):
            total = 0.0
            for k in range(dimensions):
                difference = points[i, k] - points[j, k]
                total += difference * difference
            distances[i, j] = np.sqrt(total)
    return distances


@loop(lambda: (uniform(100, 100), uniform(100, 100, high=2)))
def matrix_product(a, b):
    c = np.zeros((a.shape[0], b.shape[1]))
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[k, j]
    return c


@loop(lambda: (uniform(128, 128), uniform(5, 5)))
def filter_2d(image, weights):
    rows, columns = image.shape
    height, width = weights.shape
    up, left = height // 2, width // 2
    result = np.zeros_like(image)
    for i in range(up, rows - up):
        for j in range(left, columns - left):
            total = 0.0
            for ii in range(height):
                for jj in range(width):
                    total += weights[height - 1 - ii, width - 1 - jj] * image[i - up + ii, j - left + jj]
            result[i, j] = total
    return result


@loop(lambda: (uniform(128, 128), np.zeros((128, 128))))
def jacobi(old, new):
    error = 0.0
    for j in range(1, old.shape[0] - 1):
        for i in range(1, old.shape[1] - 1):
            new[j, i] = 0.25 * (old[j, i + 1] + old[j, i - 1] + old[j - 1, i] + old[j + 1, i])
            error = max(error, abs(new[j, i] - old[j, i]))
    return error


@loop(lambda: (uniform(N), 20))
def moving_average(x, window):
    out = np.empty(len(x) - window + 1)
    for i in range(len(out)):
        total = 0.0
        for value in x[i : i + window]:
            total += value
        out[i] = total / window
    return out


@loop(lambda: (uniform(N), 0.1))
def exponential_average(x, alpha):
    out = np.empty_like(x)
    out[0] = x[0]
    for i in range(1, len(x)):
        out[i] = alpha * x[i] + (1 - alpha) * out[i - 1]
    return out


@loop(lambda: (uniform(200, 3), uniform(200), 0.01))
def accelerations(positions, masses, softening):
    out = np.empty_like(positions)
    for i in range(len(positions)):
        ax = ay = az = 0.0
        for j in range(len(positions)):
            dx = positions[j, 0] - positions[i, 0]
            dy = positions[j, 1] - positions[i, 1]
            dz = positions[j, 2] - positions[i, 2]
            squared = dx * dx + dy * dy + dz * dz + softening
            pull = masses[j] / (squared * math.sqrt(squared))
            ax += pull * dx
            ay += pull * dy
            az += pull * dz
        out[i, 0], out[i, 1], out[i, 2] = ax, ay, az
    return out


@loop(lambda: (uniform(1000, 8), uniform(10, 8)))
def nearest_centroids(points, centroids):
    labels = np.empty(len(points), np.int64)
    for i in range(len(points)):
        best, label = np.inf, 0
        for c in range(len(centroids)):
            distance = 0.0
            for k in range(points.shape[1]):
                distance += (points[i, k] - centroids[c, k]) ** 2
            if distance < best:
                best, label = distance, c
        labels[i] = label
    return labels


@loop(lambda: (uniform(N), uniform(N, low=-1)))
def monte_carlo_pi(xs, ys):
    inside = 0
    for x, y in zip(xs, ys):
        if x**2 + y**2 < 1.0:
            inside += 1
    return 4.0 * inside / len(xs)


@loop(lambda: (uniform(N), 0.0, 1.0, 64))
def histogram(values, low, high, bins):
    counts = np.zeros(bins, np.int64)
    for value in values:
        place = int((value - low) / (high - low) * bins)
        if 0 <= place < bins:
            counts[place] += 1
    return counts


@loop(lambda: (uniform(N),))
def least_and_greatest(x):
    least = greatest = x[0]
    for value in x[1:]:
        if value < least:
            least = value
        if value > greatest:
            greatest = value
    return least, greatest


@loop(lambda: (np.arange(N), N - 10))
def find_first(values, wanted):
    for i, value in enumerate(values):
        if value == wanted:
            return i
    return -1


@loop(lambda: (uniform(128, 128, 3, high=255, dtype=np.uint8),))
def greyscale(image):
    height, width, _ = image.shape
    grey = np.empty((height, width), np.uint8)
    for y in range(height):
        for x in range(width):
            grey[y, x] = 0.299 * image[y, x, 0] + 0.587 * image[y, x, 1] + 0.114 * image[y, x, 2]
    return grey


@loop(lambda: (np.arange(0, N + 1, 10), uniform(N, high=1000, dtype=np.int64), uniform(N), uniform(1000)))
def sparse_product(starts, columns, values, x):
    y = np.zeros(len(starts) - 1)
    for row in range(len(y)):
        for k in range(starts[row], starts[row + 1]):
            y[row] += values[k] * x[columns[k]]
    return y


@loop(lambda: (uniform(200, high=4, dtype=np.uint8), uniform(201, high=4, dtype=np.uint8)))
def edit_distance(a, b):
    previous, current = np.arange(len(b) + 1), np.zeros(len(b) + 1, np.int64)
    for i in range(len(a)):
        current[0] = i + 1
        for j in range(len(b)):
            current[j + 1] = min(previous[j + 1] + 1, current[j] + 1, previous[j] + (a[i] != b[j]))
        previous, current = current, previous
    return previous[-1]


@loop(lambda: (uniform(200),))
def bubble_sort(values):
    x = values.copy()
    for end in range(len(x), 1, -1):
        for i in range(end - 1):
            if x[i] > x[i + 1]:
                x[i], x[i + 1] = x[i + 1], x[i]
    return x
