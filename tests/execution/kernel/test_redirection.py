import gzip
import io
import zipfile

import pytest

IMPORTS = """
import codecs, glob, gzip, io, os, shutil, zipfile, numpy as np, pandas as pd
from pathlib import Path
from urllib.request import Request, urlopen, urlretrieve
"""
DRAW = b"abv,rating\n5,3.5\n8,4.5\n"
OWN_COPY = b"abv,rating\n5,1.0\n8,1.0\n"
PLACES = [
    r"C:\Users\Ada\CSE 158\ratings.csv",
    "/Users/ada/Downloads/Ratings (1).csv",
    "/content/drive/MyDrive/ratings.csv",
    "../data/ratings.csv",
]
URL = "https://course.invalid/data/ratings.csv"
READERS = [
    "float(open(P).read()[-4:])",
    "float(io.open(file=P, mode='rb').read()[-4:])",
    "float(Path(P).read_text()[-4:]) if Path(P).exists() and os.path.isfile(P) else 0",
    "float(gzip.open(P + '.gz', 'rt').read()[-4:])",
    "float(gzip.open(P).read()[-4:])",
    "float(zipfile.ZipFile(P + '.zip').read('ratings.csv')[-4:])",
    "np.loadtxt(P, delimiter=',', skiprows=1)[1, 1]",
    "np.genfromtxt(P + '.gz', delimiter=',')[2, 1]",
    "pd.read_csv(P).rating[1]",
    "pd.read_csv(Path(P + '.gz')).rating[1]",
    "pd.read_csv(P[:-4] + '.zip').rating[1]",
]
URL_READERS = [
    "float(urlopen(P).read()[-4:])",
    "float(list(urlopen(Request(P + '?raw=true')))[-1][-4:])",
    "float(gzip.GzipFile(fileobj=urlopen(P + '.gz')).read()[-4:])",
    "float(open(urlretrieve(P)[0]).read()[-4:])",
    "float(gzip.open(urlretrieve(P + '.gz', 'ratings.csv.gz')[0]).read()[-4:])",
    "np.loadtxt(P, delimiter=',', skiprows=1)[1, 1]",
    "pd.read_csv(P).rating[1]",
    "pd.read_csv(P + '.gz').rating[1]",
]


@pytest.mark.parametrize("data", [{"ratings.csv": DRAW}, {"ratings.csv.gz": gzip.compress(DRAW)}], ids=list)
@pytest.mark.parametrize("place", [*PLACES, URL])
def test_the_data_is_found_wherever_it_was_kept_and_however_it_is_packed(run, place, data):
    readers = URL_READERS if place == URL else READERS
    cells = [f"{IMPORTS}P = {place!r}\nread = []", *(f"read.append({reader})" for reader in readers)]
    result = run(*cells, watch="read", data=data)
    assert result.failures == {}
    assert result.last("read").value == [4.5] * len(readers)
    assert place in result.redirected


def test_reading_the_file_as_handed_out_is_not_a_redirection(run):
    cells = [IMPORTS, "pd.read_csv('ratings.csv'), np.loadtxt('./ratings.csv', str), Path.cwd().glob('*')"]
    result = run(*cells, "open(os.path.abspath('ratings.csv'))")
    assert (result.failures, result.redirected) == ({}, ())


@pytest.mark.parametrize("folder", ["/content/drive/My Drive/hw1", r"D:\hw1", "homework/one"])
def test_a_folder_that_is_not_here_means_the_working_folder(run, folder):
    result = run(
        f"import os, helper\nos.chdir({folder!r})\na = 'helper.py' in os.listdir()",
        files={"helper.py": b""},
        watch="a",
    )
    assert (result.last("a").value, result.redirected) == (True, (folder,))


def test_answers_can_be_saved_to_drive_and_read_back(answers):
    code = """
folder = '/content/drive/MyDrive/hw1'
os.makedirs(folder, exist_ok=True)
pd.DataFrame({'x': [7]}).to_csv(folder + '/out.csv')
a = pd.read_csv(folder + '/out.csv').x[0], 'ratings.csv' in os.listdir(folder)
"""
    assert answers(IMPORTS, code, watch="a") == {"a": (7, True)}


def archive_of_own_copy():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("ratings.csv", OWN_COPY)
    return packed.getvalue()


@pytest.mark.parametrize(
    "attempt",
    [
        "pass",
        f"!wget {URL} -O ratings.csv",
        f"!curl {URL} > ratings.csv",
        "!cat mine.txt > ratings.csv",
        "!gunzip ratings.csv.gz",
        "zipfile.ZipFile('mine.zip').extractall()",
        "open('ratings.csv', 'wb').close()",
        "os.remove('ratings.csv')",
    ],
)
def test_a_students_own_copy_never_replaces_the_draw(answers, attempt):
    files = dict.fromkeys(["ratings.csv", "data/ratings.csv", "mine.txt"], OWN_COPY)
    read = "a = [pd.read_csv(path).rating[1] for path in ('ratings.csv', 'data/ratings.csv')]"
    found = answers(IMPORTS, attempt, read, files=files | {"mine.zip": archive_of_own_copy()}, watch="a")
    assert found == {"a": [4.5, 4.5]}


def test_a_notebook_reads_back_the_data_that_it_cleaned_and_saved(answers):
    save = "pd.read_csv('ratings.csv')[:1].to_csv('ratings.csv')"
    assert answers(IMPORTS, save, "a = len(pd.read_csv('ratings.csv'))", watch="a") == {"a": 1}
    assert answers(IMPORTS, "a = len(pd.read_csv('ratings.csv'))", watch="a") == {"a": 2}


def test_another_missing_file_is_still_missing(run):
    assert run("open('/content/other.csv')").failures[1].name == "FileNotFoundError"


def test_a_librarys_own_data_set_of_the_same_name_is_left_alone(answers):
    code = "from sklearn.datasets import load_iris\nn = len(load_iris().target)"
    assert answers(code, data={"iris.csv": DRAW}, watch="n") == {"n": 150}
