"""Finds the methods and fields that a jar's own classes use, and a Spark distribution lacks."""

import struct
import zipfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

UTF8, LONG, DOUBLE = 1, 5, 6
REFERENCES = {9, 10, 11}
# The bytes that follow each other tag of a constant pool.
SIZES = {3: 4, 4: 4, 5: 8, 6: 8, 7: 2, 8: 2, 9: 4, 10: 4, 11: 4, 12: 4, 15: 3, 16: 2, 17: 4, 18: 4, 19: 2, 20: 2}
JDK = "java", "jdk/", "sun/", "com/sun/management/", "org/w3c/", "["
# The JDK's classes are not read, so one may have any member, except these, which are above most of Spark's.
BARE = {"java/lang/Object", "java/io/Serializable"}
OF_OBJECT = {"getClass", "toString", "hashCode", "equals", "clone", "notifyAll", "wait"}


@dataclass(frozen=True)
class ClassFile:
    parents: list[str]
    members: set[tuple[str, str]]
    references: list[tuple[str, str, str]]


def parse(data: bytes) -> ClassFile:
    at = 8

    def take(size: int) -> bytes:
        nonlocal at
        at += size
        return data[at - size : at]

    def number(size: int = 2) -> int:
        return int.from_bytes(take(size))

    count, pool = number(), [(0, b"")]
    while len(pool) < count:
        tag = number(1)
        pool.append((tag, take(number() if tag == UTF8 else SIZES[tag])))
        if tag in (LONG, DOUBLE):
            pool.append((0, b""))

    def texts(index: int) -> tuple[str, ...]:
        """Follows a constant down to its texts."""
        tag, body = pool[index]
        if tag == UTF8:
            return (body.decode(errors="replace"),)
        return tuple(text for (inner,) in struct.iter_unpack(">H", body) for text in texts(inner))

    take(4)
    parents = [*texts(number()), *(texts(number())[0] for _ in range(number()))]
    members = set()
    for _ in "fields", "methods":
        for _ in range(number()):
            take(2)
            members.add((*texts(number()), *texts(number())))
            for _ in range(number()):
                take(2)
                take(number(4))
    return ClassFile(parents, members, [texts(i) for i, (tag, _) in enumerate(pool) if tag in REFERENCES])


def missing(jar: str, spark: Path) -> list[str]:
    archives = [zipfile.ZipFile(file) for file in [*sorted(spark.glob("jars/*.jar")), jar]]
    homes = {name[:-6]: archive for archive in archives for name in archive.namelist() if name.endswith(".class")}

    @cache
    def load(name: str) -> ClassFile:
        return parse(homes[name].read(name + ".class"))

    def has(owner: str, name: str, descriptor: str) -> bool:
        if owner not in homes:
            return owner.startswith(JDK) and (name in OF_OBJECT or owner not in BARE)
        parents = [] if name == "<init>" else load(owner).parents
        return (name, descriptor) in load(owner).members or any(has(each, name, descriptor) for each in parents)

    return sorted(
        f"{user} uses {owner}.{name}{descriptor}"
        for user in homes
        if user.startswith(("cortado/ml/", "cortado/runtime/", "cortado/kernels/"))
        for owner, name, descriptor in load(user).references
        if not owner.startswith(JDK) and not has(owner, name, descriptor)
    )
