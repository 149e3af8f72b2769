import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.SplittableRandom;

/** Bank CLIENTS ACCOUNTS TRANSFERS: clients that move money between accounts in H2, in memory. */
public class Bank {
    static final String URL = "jdbc:h2:mem:bank;DB_CLOSE_DELAY=-1;DB_CLOSE_ON_EXIT=FALSE;LOCK_TIMEOUT=600000";

    public static void main(String[] args) throws SQLException {
        int clients = Integer.parseInt(args[0]), accounts = Integer.parseInt(args[1]);
        long transfers = Long.parseLong(args[2]);
        try (var connection = DriverManager.getConnection(URL); var statement = connection.createStatement()) {
            statement.execute("create table account(id int primary key, owner varchar, balance bigint)");
            statement.execute("create table transfer(id identity primary key, payer int, payee int, amount int)");
            statement.execute("create index on transfer(payer)");
            statement.execute("insert into account select x, 'owner ' || x, 1000 from system_range(1, " + accounts + ")");
        }
        for (int client = 0; client < clients; client++) {
            var random = new SplittableRandom(client);
            new Thread(() -> {
                try (var connection = DriverManager.getConnection(URL)) {
                    transfer(connection, random, accounts, transfers / clients);
                } catch (SQLException failure) {
                    throw new IllegalStateException(failure);
                }
            }).start();
        }
    }

    static void transfer(Connection connection, SplittableRandom random, int accounts, long transfers)
            throws SQLException {
        connection.setAutoCommit(false);
        var update = connection.prepareStatement("update account set balance = balance + ? where id = ?");
        var insert = connection.prepareStatement("insert into transfer(payer, payee, amount) values (?, ?, ?)");
        var history = connection.prepareStatement("select sum(amount) from transfer where payer = ?");
        for (long transfer = 0; transfer < transfers; transfer++) {
            int payer = 1 + random.nextInt(accounts), payee = 1 + random.nextInt(accounts);
            int amount = 1 + random.nextInt(100);
            // Rows are locked in order, so clients cannot deadlock.
            for (int account : new int[] {Math.min(payer, payee), Math.max(payer, payee)}) {
                update.setInt(1, (account == payee ? amount : 0) - (account == payer ? amount : 0));
                update.setInt(2, account);
                update.executeUpdate();
            }
            insert.setInt(1, payer);
            insert.setInt(2, payee);
            insert.setInt(3, amount);
            insert.executeUpdate();
            history.setInt(1, payer);
            history.executeQuery().close();
            connection.commit();
        }
    }
}
