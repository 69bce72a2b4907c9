"""A MariaDB server of a test's own, on loopback."""

from harness.needs import need_file
from harness.waiting import free_port


def mariadb(spawn, folder):
    """Gives the JDBC URL. With no grant tables and no InnoDB it needs no installation."""
    data, port = folder / "mariadb", free_port()
    (data / "test").mkdir(parents=True)
    options = [f"--datadir={data}", "--bind-address=127.0.0.1", f"--port={port}", "--socket=socket"]
    options += ["--skip-grant-tables", "--skip-innodb", "--default-storage-engine=memory"]
    server = spawn([need_file("/usr/sbin/mariadbd"), "--no-defaults", "--user=root", *options])
    server.wait_for_output("ready for connections")
    return f"jdbc:mariadb://127.0.0.1:{port}/test?user=test"
