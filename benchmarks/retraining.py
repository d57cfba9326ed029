"""Image retraining through a real server: accuracy, time against bare extraction, and memory."""

import io
import random
import tempfile
import time
from pathlib import Path

from PIL import Image, ImageEnhance, ImageOps

from benchmarks.common import command_line, read_members
from benchmarks.server import checked, running_server, wait_for
from sfumato.settings import Settings
from sfumato_models.catalog import CATALOG
from sfumato_models.catalog.cache import pretrained_files
from sfumato_models.images.backbone import ImageBackbone
from sfumato_models.inputs.file import InputFile
from sfumato_models.runtime.cores import map_on_cores
from tests.samples import zip_of

TASK = "image-classification"
SMALL_DATASETS = 3


def upload(server, dataset, members):
    server.upload(dataset, {"photos.zip": zip_of(members, level=0)})


def trained(server, dataset, backbone):
    """The report, the seconds from submission to the job's end, and the job's peak memory in MB."""
    start = time.perf_counter()
    with server.watching_memory(jobs=True) as memory:
        job = server.train(TASK, dataset, dataset, {"backbone": backbone}, deploy=False)
    seconds = time.perf_counter() - start
    version = checked(server.http.get(f"/v1/models/{dataset}/versions/{job['version']}"))
    return version["report"], seconds, memory.peak_mb


def accuracy_of(report):
    low, high = report["accuracy_interval"]
    return (
        f"{report['accuracy']:.1%} ({low:.1%} to {high:.1%}) on {report['items']:,} test photos, "
        f"calibration error {report['calibration_error']:.3f}"
    )


def bare_extraction_s(backbone, members):
    """Decoding and the backbone on all cores, from memory, with the model already loaded."""
    batches = [[InputFile.from_bytes(name, data)] for name, data in members.items()]
    start = time.perf_counter()
    for _ in map_on_cores(backbone.features, batches):
        pass
    return time.perf_counter() - start


def measure_jobs(server, dataset, members, name, backbone):
    upload(server, dataset, members)
    bare_s = bare_extraction_s(backbone, members)
    report, first_s, peak_mb = trained(server, dataset, name)
    _, second_s, _ = trained(server, dataset, name)
    print(f"{dataset}: {accuracy_of(report)}")
    print(f"  first job {first_s:.1f} s, {peak_mb} MB; bare extraction {bare_s:.1f} s")
    print(f"  ratio {first_s / bare_s:.2f} (target: at most 1.2)")
    print(f"  second job {second_s:.1f} s (target: under 10)", flush=True)


def measure_few_photos(server, trashnet, name):
    test = {path: data for path, data in trashnet.items() if path.startswith("test/")}
    folders = sorted({path.rpartition("/")[0] for path in trashnet if path.startswith("train")})
    for size in (5, 30):
        accuracies = []
        for seed in range(SMALL_DATASETS):
            draw = random.Random(seed)
            few = {
                path: trashnet[path]
                for folder in folders
                for path in draw.sample([p for p in trashnet if p.startswith(f"{folder}/")], size)
            }
            upload(server, "few", few | test)
            accuracies.append(trained(server, "few", name)[0]["accuracy"])
        print(f"trashnet, {size} photos a class:", ", ".join(f"{a:.1%}" for a in accuracies))


def simulated_views(photos, classes, views, side):
    """Each class is one photo, seen in random crops, turns, mirrorings and lights."""
    draw, members = random.Random(0), {}
    for label, data in enumerate(list(photos.values())[:classes]):
        photo = Image.open(io.BytesIO(data)).convert("RGB")
        for number in range(views):
            extent = min(photo.size) * draw.uniform(0.3, 0.7)
            left, top = (draw.uniform(0, length - extent) for length in photo.size)
            view = photo.rotate(draw.uniform(-20, 20), Image.Resampling.BILINEAR)
            view = view.resize((side, side), box=(left, top, left + extent, top + extent))
            view = ImageEnhance.Brightness(view).enhance(draw.uniform(0.6, 1.4))
            buffer = io.BytesIO()
            (ImageOps.mirror(view) if draw.random() < 0.5 else view).save(buffer, "JPEG")
            members[f"class-{label}/{number}.jpg"] = buffer.getvalue()
    return members


def main():
    parser = command_line(__doc__)
    parser.add_argument("--backbone", default="dinov2-small", choices=["dinov2-small", "resnet-50"])
    parser.add_argument(
        "--case",
        default="trashnet",
        choices=["trashnet", "80-classes", "25000-photos"],
        help="the last two are simulated from calibration-photos.zip",
    )
    arguments = parser.parse_args()
    name, entry, graphs = arguments.backbone, CATALOG[arguments.backbone], Settings().cache_dir
    backbone = ImageBackbone(pretrained_files(entry, entry.first_default["cpu"], graphs), "cpu")
    with tempfile.TemporaryDirectory() as cache_dir:
        # The graphs are built already, and no vector is cached.
        (Path(cache_dir) / "graphs").symlink_to(graphs.resolve() / "graphs")
        with running_server(cache_dir=cache_dir) as server:
            wait_for(lambda: server.http.get("/readyz").is_success)
            run_case(server, arguments.case, arguments.data, name, backbone)


def run_case(server, case, data, name, backbone):
    if case == "trashnet":
        trashnet = read_members(data / "trashnet.zip", ".jpg")
        measure_jobs(server, case, trashnet, name, backbone)
        measure_few_photos(server, trashnet, name)
        return
    photos = read_members(data / "calibration-photos.zip", ".jpg")
    if case == "80-classes":
        measure_jobs(server, case, simulated_views(photos, 80, 30, side=256), name, backbone)
    else:
        upload(server, case, simulated_views(photos, 100, 250, side=64))
        report, seconds, peak_mb = trained(server, case, name)
        print(f"{case}: {accuracy_of(report)}")
        print(f"  {seconds:.0f} s, {peak_mb} MB (target: under 2,048)")


if __name__ == "__main__":
    main()
