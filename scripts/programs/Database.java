import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.SplittableRandom;

/** Database ROWS UPDATES: fills an indexed H2 table in memory, then updates rows at random. */
public class Database {
    private static final int BATCH = 1000;

    static Connection connection;

    public static void main(String[] args) throws SQLException {
        int rows = Integer.parseInt(args[0]), updates = Integer.parseInt(args[1]);
        connection = DriverManager.getConnection("jdbc:h2:mem:shop;DB_CLOSE_ON_EXIT=FALSE");
        var schema = connection.createStatement();
        schema.execute("create table orders(id int primary key, customer int, total bigint, note varchar)");
        schema.execute("create index by_customer on orders(customer)");
        connection.setAutoCommit(false);

        var random = new SplittableRandom(1);
        var insert = connection.prepareStatement("insert into orders values (?, ?, ?, ?)");
        for (int id = 0; id < rows; id++) {
            insert.setInt(1, id);
            insert.setInt(2, random.nextInt(rows / 10 + 1));
            insert.setLong(3, random.nextInt(100_000));
            insert.setString(4, "order " + id);
            insert.executeUpdate();
            if (id % BATCH == 0) connection.commit();
        }
        var update = connection.prepareStatement("update orders set total = total + ? where id = ?");
        for (int done = 0; done < updates; done++) {
            update.setInt(1, random.nextInt(1000));
            update.setInt(2, random.nextInt(rows));
            update.executeUpdate();
            if (done % BATCH == 0) connection.commit();
        }
        connection.commit();
    }
}
